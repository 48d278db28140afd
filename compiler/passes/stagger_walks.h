#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// A walk is a `while` that draws at each step until its state gets somewhere, as in drift diffusion. Lanes
// that all start together would wait for the slowest, so this gives each lane many turns of the loop around
// the walk, and starts its next walk as soon as one ends. Needs the lanes to have been assigned. Leaves dead
// code.
void stagger_walks(ir::Module& module);

}  // namespace bnm::passes
