#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Merges each loop into the loops whose collects it reads at its own index, and stores a collect only if
// something else still reads it. Folds stay parallel unless they join a sequential loop. Outputs keep their
// order. Needs pruned IR. Leaves dead code and repeats.
void fuse(ir::Module& module);

}  // namespace bnm::passes
