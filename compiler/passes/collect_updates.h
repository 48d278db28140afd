#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Turns `for i in 0..n { a[i] = x }` over a whole axis into a collect of x, where a turn reads no other
// element of `a`. Such a loop can then fuse, and take lanes if it carries nothing else. Needs pruned IR.
void collect_updates(ir::Module& module);

}  // namespace bnm::passes
