#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Where only the length of what a loop appends is used, carries that number and stores nothing. Needs pruned
// IR, and keeps it so.
void count_appends(ir::Module& module);

}  // namespace bnm::passes
