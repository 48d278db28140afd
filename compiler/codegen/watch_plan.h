// Where code that is watched leaves its marks. See runtime/watch.h.
#pragma once

#include <unordered_map>

#include "compiler/ir/ir.h"

namespace bnm::codegen {

// The loops, externs and products that are long enough for a profile to tell apart.
std::vector<const ir::Op*> profiled_operations(const ir::Module& module);

// An outermost loop counts its turns, or if it has few, leaves that to the long loops in its body.
struct ProgressStep {
  double portion = 1;  // Of one turn of the loop around it.
  bool counts_turns = true;
};
using ProgressPlan = std::unordered_map<const ir::Op*, ProgressStep>;

ProgressPlan plan_progress(const ir::Op& outermost);

}  // namespace bnm::codegen
