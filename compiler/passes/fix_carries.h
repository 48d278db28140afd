#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Replaces each carry that no turn changes by its first value, so that what depends on it can be hoisted.
// Needs pruned IR. Leaves dead code.
void fix_carries(ir::Module& module);

}  // namespace bnm::passes
