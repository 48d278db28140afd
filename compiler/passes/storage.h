// Which arrays share storage, and which operations would like to write over it.
#pragma once

#include "compiler/ir/ir.h"
#include "compiler/passes/edit.h"

namespace bnm::passes {

inline bool is_view(const ir::Value* array) {
  return array->is(ir::Code::Index) || array->is(ir::Code::Reshape);
}

// The array that a view is part of; any other array is its own.
const ir::Value* viewed(const ir::Value* array);

// The operands that an operation writes over if they are arrays: the first of one that works in place, and
// a loop's carries.
template <typename Op>
auto written_operands(Op& op) {
  const std::span operands(op.operands);
  return op.code == ir::Code::Loop ? operands.subspan(1) : operands.first(op.is_in_place() ? 1 : 0);
}

// The array whose whole storage `value` takes over, if there is one.
ir::Value* continued(const ir::Value* value);
// What is left after following that back for as long as it stays in the block.
ir::Value* first_in(const ir::Block& block, ir::Value* array);

// The arrays that are written over, directly or as the result of an If.
ValueTable<bool> find_overwritten(const ir::Module& module);

}  // namespace bnm::passes
