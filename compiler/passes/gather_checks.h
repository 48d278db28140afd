#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// In a loop's body, puts the Checks that reals are finite or are not NaN behind one test.
// Needs pruned IR, and must follow every pass that moves loops. Leaves dead code.
void gather_checks(ir::Module& module);

// The x of a condition |x| < inf, or null.
ir::Value* tested_finite(const ir::Value* condition);

}  // namespace bnm::passes
