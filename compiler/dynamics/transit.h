// Spikes in flight. A group keeps its recent spikes once for all its connections: as a ring of flags for
// those with one delay, and as a queue of lists for those whose delays differ.
#pragma once

#include "compiler/dynamics/events.h"

namespace bnm::dynamics {

void add_transit_states(Network& network, Part& group, Record& states);

// Adds this step's spikes.
Record send(Moment& integrated, const Part& group, const Firing& firing, Record states);

// The spikes that reach a delayed connection now. If its delays differ, they are sources of its schedule,
// with no `fired`.
Firing arrivals(Moment& integrated, Part& connection, const Record& states);

}  // namespace bnm::dynamics
