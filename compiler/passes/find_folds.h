#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Makes a fold of each loop whose carries only take in terms, as in `total += x`, so that it can run on lanes
// and threads. Needs pruned IR, after check_sums_once.
void find_folds(ir::Module& module);

}  // namespace bnm::passes
