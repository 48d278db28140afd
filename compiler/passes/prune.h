#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Leaves only what an Output or a Check depends on: operations, carries, collects, appends and results of
// Ifs. This is why a field of a sweep that is never used is never stored. Afterwards, a Loop or If without
// results has a Check. The first call also drops the guards of each optional Purpose that nothing uses.
void prune(ir::Module& module);
// The same within a finished block, whose yields stay too.
void prune_block(ir::Module& module, ir::Block& block);

}  // namespace bnm::passes
