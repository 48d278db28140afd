#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Splits from an inner loop the costly values and the Checks that are the same in every turn of an enclosing
// loop, and hoists them. The values become a table of bounded size, computed once. Hoists everything else
// too. Needs pruned IR with ranges fresh from the Builder. Leaves dead code.
void tabulate(ir::Module& module);
// The same within a finished block.
void tabulate_block(ir::Module& module, ir::Block& block);

}  // namespace bnm::passes
