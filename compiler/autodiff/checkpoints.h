// A tape grows with the turns of a loop. So a long loop becomes a loop over segments, which keeps only the
// state at the start of each; the backward pass runs one segment again, with a tape, just before it undoes
// it.
#pragma once

#include <unordered_set>

#include "compiler/autodiff/activity.h"
#include "compiler/ir/builder.h"

namespace bnm::autodiff {

// Whether the loop may run for long enough to be cut into segments.
bool may_need_checkpoints(const ir::Op& loop, const ValueSet& active);

struct Checkpointed {
  ir::Block* function = nullptr;
  std::unordered_set<const ir::Block*> over_segments;  // The bodies of the new outer loops.
};

// A copy of a Function block without active `while`s, which computes the same numbers.
Checkpointed add_checkpoints(ir::Builder& builder, const ir::Block& function, const ValueSet& active);

}  // namespace bnm::autodiff
