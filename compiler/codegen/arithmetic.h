// The scalar operations of the IR, on one value or on every lane.
#pragma once

#include "compiler/codegen/writer.h"

namespace bnm::codegen {

Number emit_scalar(Writer& writer, const ir::Op& op, const std::vector<Number>& operands);

}  // namespace bnm::codegen
