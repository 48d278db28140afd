// Delivers spikes through synapses that add one amount, or one for each source.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/events/synapse_store.h"

namespace bnm::runtime {

// What a synapse does: x[target] += amount, unless the target is held.
struct Jump {
  double* x;
  double amount;
  const std::uint8_t* held;  // Null if no target is ever held.
};

// Neuron first + i is source i, and other neurons are passed over. Many events are counted first and added as
// amount * count, which rounds differently; only the store and the neurons decide that, never the CPU.
void add_to_targets(const SynapseStore& store, std::span<const std::int64_t> neurons, std::int64_t first,
                    const Jump& jump);

// Likewise, but the sources are cut into as many equal runs as there are amounts, and each run has its own.
void add_to_targets(const SynapseStore& store, std::span<const std::int64_t> neurons, std::int64_t first,
                    Jump jump, std::span<const double> amounts);

}  // namespace bnm::runtime
