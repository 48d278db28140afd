// exp, expm1, log, log1p, sin, cos, pow, tanh and erfc as straight-line code on vectors. Each is within 1.5
// ulp (pow, 2; tanh, 2.5; erfc, 4), honours infinities and subnormals, and passes a NaN on.
#pragma once

#include "compiler/codegen/writer.h"

namespace bnm::codegen {

bool is_elementary(const Writer& writer, ir::Code code);
// `is_ordinary` promises that the operand is positive, finite and not subnormal.
llvm::Value* emit_elementary(Writer& writer, ir::Code code, const LlvmValues& operands, bool is_ordinary);

}  // namespace bnm::codegen
