// `on pre` blocks that only add constants: `post.x += amount`, or `g += amount` for a state that is summed.
// The order of their events is free, so stdlib/jumps.bnm can count them.
#pragma once

#include "compiler/dynamics/events.h"

namespace bnm::dynamics {

// The spikes that reach a connection in a step.
struct Arrivals {
  Firing firing;
  Value wiring;  // What they go through, which is the schedule if delays differ.
  Value first;   // Where its sources begin among the spikes' indices.
  Value copies;  // How many of its sources each neuron has.
};

// The states of the targets and the sums after the spikes, or nothing if the block does more than add.
std::optional<Record> after_jumps(Moment& integrated, Part& connection, const Arrivals& arrivals,
                                  const Firings& firings, Record states);

// Which of the group's neurons ignore jumps of the state, or `none`.
Value held_of(const Firings& firings, const Part& group, const Member& state);

inline bool is_summed(const Part& part, const Member& state) {
  return part.sums != nullptr && state.is_stepped();
}

}  // namespace bnm::dynamics
