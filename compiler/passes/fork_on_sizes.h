#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

// The lanes are best spent along long rows, but across short ones. Where only the run knows how long they
// are, as with data, a nest that may take long is compiled both ways. Needs the lanes to have been assigned.
void fork_on_sizes(ir::Module& module, int vector_width);

}  // namespace bnm::passes
