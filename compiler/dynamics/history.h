// Delayed continuous coupling. Before the start, a value is taken to have been what it is at the start.
#pragma once

#include "compiler/dynamics/place.h"

namespace bnm::dynamics {

// `delayed(x, duration)`.
Value delayed_value(Place& place, Sight sight, const ast::Call& call, const Scope& scope);
// `pre.x` in a connection with a delay.
Value delayed_source(Place& synapse, Member& member);

// Adds the first value of each history that the states lack.
void add_histories(Network& network, Record& states);
// A history has two rows for each step: its value at the start, and at the end before anything jumps.
enum class Edge : std::uint8_t { Start, End };
Record remember(Moment& moment, Edge edge);

// The rows that a ring needs for delays of these many steps.
ir::Value* ring_length(Elaborator& e, const Value& steps);
// The ring with this step's row replaced.
Value with_row(Elaborator& e, const Value& ring, ir::Value* tick, const Value& row);

}  // namespace bnm::dynamics
