#pragma once

#include "compiler/ir/builder.h"

namespace bnm::passes {

// A copy of a Function block with log(exp(x)) as x and log(exp(x) * y) as x + log(y), through arrays too.
// Also with 1 - sigmoid(x) as sigmoid(-x), and likewise for ndtr.
// Densities are full of these. The results change by rounding, and where the exp overflows or underflows, so
// this is not a pass of the pipeline. Leaves dead code.
ir::Block* cancel_logs(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::passes
