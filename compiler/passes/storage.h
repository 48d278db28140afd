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

// The operands that an operation writes over if they are arrays: the first of an Update, and a loop's
// carries.
template <typename Op>
auto written_operands(Op& op) {
  const std::span operands(op.operands);
  return op.code == ir::Code::Loop ? operands.subspan(1)
                                   : operands.first(op.code == ir::Code::Update ? 1 : 0);
}

// The arrays that are written over, directly or as the result of an If.
ValueTable<bool> find_overwritten(const ir::Module& module);

}  // namespace bnm::passes
