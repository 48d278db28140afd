#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Writes the product of a vector with a small matrix that is made outside its loop as a loop over the result,
// which can be fused and needs no call. Runs after `hoist`.
void inline_products(ir::Module& module);

}  // namespace bnm::passes
