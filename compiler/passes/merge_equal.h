#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Replaces each operation, Loops and Ifs included, by an earlier one in sight that is the same but for the
// names of its own values. Needs IR without Copy.
void merge_equal(ir::Module& module);

}  // namespace bnm::passes
