// Delivers spikes through synapses that all add one amount.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/events/synapse_store.h"

namespace bnm::runtime {

// What a synapse does: x[target] += amount, unless tick < free_at[target].
struct Jump {
  double* x;
  double amount;
  const std::int64_t* free_at;  // Null if no target is ever held.
  std::int64_t tick;
};

// Neuron first + i is source i, and other neurons are passed over. Many events are counted first and added as
// amount * count, which rounds differently; only the store and the neurons decide that, never the CPU.
void add_to_targets(const SynapseStore& store, std::span<const std::int64_t> neurons, std::int64_t first,
                    const Jump& jump);

}  // namespace bnm::runtime
