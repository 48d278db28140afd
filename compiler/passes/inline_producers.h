#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Computes the elements of a cheap array where they are read, so that it need not be stored. The cheap arrays
// are ranges, fills, slices, gathers, transposes, broadcasts and conversions to real. Needs pruned IR. Leaves
// the producers for prune to remove.
void inline_producers(ir::Module& module);

}  // namespace bnm::passes
