#pragma once

#include "compiler/ir/builder.h"

namespace bnm::elaborate {

// a - b for ints, with like terms cancelled, so that (i + 1) * w - i * w is w and does not depend on i.
ir::Value* difference(ir::Builder& builder, ir::Value* a, ir::Value* b);

}  // namespace bnm::elaborate
