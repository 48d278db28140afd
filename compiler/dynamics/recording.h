// The value of a run. Everything is offered, and the passes drop what the program does not use.
#pragma once

#include "compiler/dynamics/events.h"

namespace bnm::dynamics {

// The members that change with time, by their keys.
Record sample(Moment& moment);

struct Recording {
  ir::Value* samples;
  Record rows;    // What `sample` gave, stacked.
  Record spikes;  // {t, i} by the path of each group.
  Value window;   // The times that the spikes may have.
};
// `last` is the moment after the last step.
Record assemble(Moment& last, const Recording& recording);

}  // namespace bnm::dynamics
