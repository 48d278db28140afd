#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Needs all derivatives to have been taken. Leaves no Derivative or NoDerivative: each gives way to its
// value.
void strip_derivatives(ir::Module& module);

}  // namespace bnm::passes
