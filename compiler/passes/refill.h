#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Makes a filled or Undefined array afresh just before each operation that writes over it. That is cheaper
// than the copy that hoisting or merging would have made necessary, and keeps no second array. Leaves dead
// code.
void refill(ir::Module& module);

}  // namespace bnm::passes
