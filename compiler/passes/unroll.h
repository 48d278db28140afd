#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Writes out the turns of tiny loops and the terms of tiny matrix products, so that small vectors live in
// registers. Needs pruned IR. Leaves dead code.
void unroll(ir::Module& module);

}  // namespace bnm::passes
