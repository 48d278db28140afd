#pragma once

#include "compiler/ir/builder.h"

namespace bnm::passes {

// A copy of a Function block in which a loop over all the rows of a matrix, each summed against one vector,
// reads those sums from a Product. Leaves dead code.
ir::Block* find_products(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::passes
