#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Keeps only the sites in use, numbered in order of first use. Machine code holds these numbers, so after
// this the cache's key does not depend on code that was specialised and dropped.
void number_sites(ir::Module& module);

}  // namespace bnm::passes
