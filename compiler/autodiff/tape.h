// Prepares a function for reverse mode. The backward pass computes each block's values again, except those
// that the forward pass has saved. More is saved than is needed, for pruning drops what is never read, and
// fusion stores nothing that is read in the turn that makes it.
#pragma once

#include <unordered_map>

#include "compiler/autodiff/activity.h"
#include "compiler/ir/builder.h"

namespace bnm::autodiff {

struct Tape {
  // A copy of the function. Its active loops are not conditional, and have a merge only if all their active
  // carries are running sums.
  ir::Block* function = nullptr;
  ValueSet active;
  // The carries' parameters that are running sums.
  ValueSet sums;
  // For a value of a Body or a Branch, the result of the Loop or If that collects it or passes it out.
  std::unordered_map<const ir::Value*, ir::Value*> saved;
  // For the join of an append, the result that collects the length of each part.
  std::unordered_map<const ir::Value*, ir::Value*> part_lengths;
};

Tape make_tape(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::autodiff
