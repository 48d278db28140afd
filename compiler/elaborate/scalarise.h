#pragma once

#include "compiler/ir/builder.h"

namespace bnm::elaborate {

// A pruned copy of a Function block of (z, x), in which an element of an array that depends on z is computed
// where it is read, and a Product is a sum. What depends on neither is emitted once, in the current block.
ir::Block* scalarise(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::elaborate
