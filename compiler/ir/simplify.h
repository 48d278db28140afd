#pragma once

#include "compiler/ir/builder.h"

namespace bnm::ir {

// A simpler value equal to this scalar operation, or null. Constants already stand on the right where the
// order does not matter.
Value* simplify(Builder& builder, Code code, const Values& operands);

}  // namespace bnm::ir
