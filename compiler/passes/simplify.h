#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Takes the IR through the Builder again, for the constants, ranges and repeats that other passes have
// exposed. Leaves every constant in the main block, and may leave dead code.
void simplify(ir::Module& module);

}  // namespace bnm::passes
