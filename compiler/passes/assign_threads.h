#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Marks the parallel loops whose turns may be worth sharing among threads; the runtime has the last word.
// None lies within a lane loop or a merge. Needs lanes to have been assigned.
void assign_threads(ir::Module& module);

}  // namespace bnm::passes
