// A state that starts alike in all synapses, and that only their source moves, stays alike in those of one
// source: an NMDA receptor's gates, a store of transmitter, a trace of spikes. It is then kept once for each
// source, as a gate. The same holds for targets.
#pragma once

#include "compiler/dynamics/place.h"

namespace bnm::dynamics {

// Moves the states that allow it to parts that have one of each for each source, or for each target.
void share_gates(Network& network, Part& connection, Record& states);

// A synapse that stands for all those of the gate's neuron.
Place& gated_synapse(Place& gate);

// Takes one exact step of the gates that would otherwise have moved only at events.
Record relax_gates(Moment& moment);

// What one spike of a neuron of that end makes of the states of its gates.
Record open_gates(Moment& integrated, Part& gates, ir::Value* neuron, const Record& states);

}  // namespace bnm::dynamics
