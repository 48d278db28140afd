#pragma once

#include "compiler/ir/builder.h"

namespace bnm::elaborate {

// array[position]. At a constant position in a short int array, such as a piece of a shape, it computes that
// element again, so that a size stays a constant or the same symbol.
ir::Value* read_element(ir::Builder& builder, ir::Value* array, ir::Value* position);

}  // namespace bnm::elaborate
