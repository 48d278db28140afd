#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Merges each loop into the loops whose collects it reads at its own index, and stores a collect only if
// something else still reads it. Within a step of a sequential loop, it also merges elementwise loops that
// read the same array. Folds stay parallel unless they join a sequential loop, which a long sum does only
// after stream_records. Outputs keep their order. Needs pruned IR. Leaves dead code and repeats.
void fuse(ir::Module& module);

// The same within a finished block, but only into the loops that are hosts, and long sums join as they are.
using IsHost = std::function<bool(const ir::Op&)>;
void fuse_around(ir::Module& module, ir::Block& block, const IsHost& is_host);

}  // namespace bnm::passes
