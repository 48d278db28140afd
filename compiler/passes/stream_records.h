#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Rewrites what reads some of a record's rows, or the record times a vector or matrix, as a loop
// over all its rows in order, which fuse can join to the loop that makes them. A long sum is taken in blocks.
// Needs pruned IR, and keeps it so.
void stream_records(ir::Module& module);

}  // namespace bnm::passes
