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
std::span<ir::Value* const> written_operands(const ir::Op& op);

// The arrays that are written over, directly or as the result of an If.
ValueTable<bool> find_overwritten(const ir::Module& module);

}  // namespace bnm::passes
