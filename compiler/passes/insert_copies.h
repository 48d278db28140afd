#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Adds the Copies that let every Update and array carry work in place. Needs pruned IR, and must be the last
// pass to change it. Afterwards:
// - The first operand of an operation that works in place, and the first value of an array carry, is all of
//   some writable storage. That storage belongs to the present turn of the innermost loop, and nothing else
//   that shares it is used again. An Update's element may be a row of its array.
// - On any one path, an array yielded to a carry either is that carry's own storage or overlaps no carry's.
void insert_copies(ir::Module& module);

}  // namespace bnm::passes
