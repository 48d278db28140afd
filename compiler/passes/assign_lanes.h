#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Gives lanes to at most one loop on each path through a nest: the one that is estimated to run it fastest.
// Needs pruned IR.
void assign_lanes(ir::Module& module, int vector_width);

}  // namespace bnm::passes
