#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Before a loop that multiplies one matrix by many vectors, cuts the matrix into the panels of
// runtime/numerics/matmul_panels.h, and gives them to each Product as a third operand. Needs the lanes to
// have been assigned. No later pass may rebuild the IR.
void cut_matrices(ir::Module& module, int vector_width);

}  // namespace bnm::passes
