// What is settled about a connection before a run.
#pragma once

#include "compiler/dynamics/network.h"

namespace bnm::dynamics {

// Finds its ends, and draws its synapses on the present stream.
void wire(Network& network, Part& connection);
// The synapse that a function of the stdlib names by the arguments (id, i, j).
Place& synapse_at(Moment& moment, Part& connection, const elaborate::Arguments& given);

void find_delay(Network& network, Part& connection);
// Of a connection whose delays differ: its synapses in order of source and delay, as `_schedule` gives them.
Value schedule_of(Network& network, Part& connection);
// A state that follows a linear equation in itself alone, and that only events read, is moved only at events.
void find_event_driven_states(Network& network, Part& connection);

}  // namespace bnm::dynamics
