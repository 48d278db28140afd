// Delivers spikes through synapses whose amounts are shared by many.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/events/synapse_store.h"

namespace bnm::runtime {

// What a synapse does: x[target] += amount, unless the target is held.
struct Jump {
  double* x;
  double amount;
  const std::uint8_t* held;         // Null if no target is ever held.
  const double* amounts = nullptr;  // If not null, each target has its own amount.
};

// Neuron first + i is source i, and other neurons are passed over. Many events are counted first and added as
// amount * count, which rounds differently; only the store and the neurons decide that, never the CPU.
void add_to_targets(const SynapseStore& store, std::span<const std::int64_t> neurons, std::int64_t first,
                    const Jump& jump);

// The sources are cut into as many equal runs as there are `classes`. Each class has a row of the table,
// which is one amount, or one for each target.
struct Amounts {
  std::span<const std::int64_t> classes;
  const double* table;
  std::int64_t columns;
};

// Likewise, with the amounts of each neuron's class.
void add_to_targets(const SynapseStore& store, std::span<const std::int64_t> neurons, std::int64_t first,
                    Jump jump, const Amounts& amounts);

}  // namespace bnm::runtime
