#pragma once

#include "compiler/ir/ir.h"
#include "compiler/passes/edit.h"

namespace bnm::passes {

// Moves what is the same in every turn of a loop to before the loop, but nothing out of an If. What could
// fail or read out of range goes under an If of its own, unless the loop surely runs. Needs ranges fresh from
// the Builder, and does not keep them so.
void hoist(ir::Module& module);

// The same for the parallel loops of a function that hold a `while`, before it is differentiated. A
// quadrature or a search that all the turns share is then run backwards once, on the sum of their adjoints.
void hoist_from_searching_maps(ir::Module& module, ir::Block& function);

// The same for one loop at a time, inner loops first.
class Hoister {
 public:
  explicit Hoister(ir::Module& module) : module_(module), undefined_(module) {}

  // Takes operations from the loop's body, and appends them to `before`.
  void hoist_from(ir::Op& loop, std::vector<ir::Op*>& before);

 private:
  [[nodiscard]] bool can_be_skipped(const ir::Op& op) const;
  ir::Value* whether_it_runs(const ir::Op& loop, std::vector<ir::Op*>& before);
  ir::Op* only_if(ir::Value* condition, ir::Op& op);

  ir::Module& module_;
  // The values that hold nothing of use, not even a number in their range, when some loop does not run.
  ValueTable<bool> undefined_;
};

}  // namespace bnm::passes
