// Forward-mode derivatives.
#pragma once

#include "compiler/ir/builder.h"

namespace bnm::autodiff {

struct Duals {
  ir::Values values;
  ir::Values tangents;  // Null where the tangent is zero, as for every int and bool.
};

// Emits a Function block's yields and their directional derivatives into the builder's current block.
// The block belongs to no operation, and may use the values in sight there, which are constants to it.
// What is emitted can be differentiated again. Throws a CompileError on reaching a NoDerivative.
// With `by_row`, it leaves out what one row of an argument does to another row of a yield.
Duals push_forward(ir::Builder& builder, const ir::Block& function, const Duals& arguments,
                   bool by_row = false);

}  // namespace bnm::autodiff
