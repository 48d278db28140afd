#pragma once

#include "compiler/ir/builder.h"

namespace bnm::passes {

// Writes out the turns of tiny loops and the terms of tiny matrix products, so that small vectors live in
// registers. Needs pruned IR. Leaves dead code.
void unroll(ir::Module& module);
// The same, as a copy of a Function block.
ir::Block* unroll_function(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::passes
