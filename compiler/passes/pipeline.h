// From elaborated IR to the IR that the code generator takes.
#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

struct Options {
  int vector_width = 1;  // Doubles in a register. At 1, no loop gets lanes.
  bool optional = true;  // Whether to run the passes that only make the code faster.
  bool verify = false;   // Whether to verify the IR after each pass.
};

void lower(ir::Module& module, const Options& options);

}  // namespace bnm::passes
