#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Turns each If of a few scalar operations into Selects, since a branch that is hard to predict costs more
// than running both sides. Nothing that could fail or read memory is run out of turn. Needs pruned IR.
void flatten_branches(ir::Module& module);

}  // namespace bnm::passes
