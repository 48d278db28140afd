// An input is zero, plus what the circuit and its continuous synapses give.
#pragma once

#include "compiler/dynamics/moment.h"

namespace bnm::dynamics {

// Notes each of the part's lines such as `E.drive = e`, `post.drive += e` and `state E.v = e` with what it
// sets.
void find_feeds_and_starts(Network& network, Part& part);

Value total_input(Moment& moment, Part& part, Member& input);

// `total` with change(element, k) for each element first + k, for k in 0..count.
Value change_some(Elaborator& e, const Value& total, const Selection& some,
                  const std::function<Value(const Value& element, ir::Value* k)>& change);

}  // namespace bnm::dynamics
