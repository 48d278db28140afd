#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// A pool is a large array that joins the first two axes of what a sweep collects, as a fit joins its chains.
// Makes each parallel loop over a pool's rows a nest of two, which fuse can join to the loops that make the
// rows, so that the pool need not be stored. Needs pruned IR, and keeps it so.
void nest_pooled(ir::Module& module);

}  // namespace bnm::passes
