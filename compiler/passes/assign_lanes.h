#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Gives lanes to at most one loop on each path through a nest: the one that is estimated to run it fastest.
// Needs pruned IR.
void assign_lanes(ir::Module& module, int vector_width);
// The same within one operation. Gives the cycles that it then takes.
double choose_lanes(ir::Op& op, int vector_width);

}  // namespace bnm::passes
