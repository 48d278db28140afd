#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Where each turn of a loop touches an array at one position alone, it works on that element or row instead.
// If the position is the same in every turn, the loop carries the element. If it moves with the index, as in
// `a[i] += x`, the loop collects it, and can then fuse, and take lanes if it carries nothing else. Needs
// pruned IR. Leaves dead code.
void collect_updates(ir::Module& module);

}  // namespace bnm::passes
