#pragma once

#include "compiler/ir/ir.h"

namespace bnm::ir {

// Throws an InternalError unless every value is defined before its uses and every operation is well typed.
void verify(const Module& module);

}  // namespace bnm::ir
