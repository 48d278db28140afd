// Runs `on pre` and `on post` for the synapses that spikes reach. stdlib/delivery.bnm finds those.
#pragma once

#include "compiler/dynamics/events.h"

namespace bnm::dynamics {

void add_delivery_states(Network& network, Part& connection, Record& states);

Record deliver(Moment& integrated, Part& connection, ast::Clause::Kind side, const Firings& firings,
               Record states);

}  // namespace bnm::dynamics
