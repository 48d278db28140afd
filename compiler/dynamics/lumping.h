// Synapses whose states are linear, and alike in all but their jumps, act on a neuron as one synapse with the
// sum of their states. That sum then drives the neuron, and the separate states cost nothing unless the
// program reads them.
#pragma once

#include "compiler/dynamics/place.h"

namespace bnm::dynamics {

// If the connection allows it, adds the part that holds its sums, and their first values to `states`.
void lump(Network& network, Part& connection, Record& states);

// A synapse that stands for all those onto one target.
Place& summed_synapse(Place& sum);

// Whether the line reads a state that is summed.
bool reads_sums(Part& connection, Line line);

}  // namespace bnm::dynamics
