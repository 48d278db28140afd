#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// In a sequential loop that is left without lanes, computes what does not depend on the carries, such as the
// draws, on lanes for many turns at once. Needs the lanes to have been assigned. Leaves dead code.
void run_ahead(ir::Module& module, int vector_width);

}  // namespace bnm::passes
