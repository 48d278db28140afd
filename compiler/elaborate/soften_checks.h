// Turns the Checks that a function's arguments can fail into a result.
#pragma once

#include "compiler/ir/builder.h"

namespace bnm::elaborate {

struct Softened {
  ir::Values values;  // They mean nothing unless `valid`.
  ir::Value* valid;
};

// Emits a pruned Function block. Its Checks for invalid arguments, NaN and overflow that depend on the
// parameters make up `valid`. Once that is false, whatever an invalid value could lead astray is skipped.
Softened soften_checks(ir::Builder& builder, const ir::Block& function, const ir::Values& arguments);

}  // namespace bnm::elaborate
