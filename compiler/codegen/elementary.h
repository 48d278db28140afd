// exp, expm1, log, log1p, sin, cos and tanh as straight-line code on vectors. Each is within 1.5 ulp (tanh,
// 2.5), honours infinities and subnormals, and passes a NaN on.
#pragma once

#include "compiler/codegen/writer.h"

namespace bnm::codegen {

bool is_elementary(const Writer& writer, ir::Code code);
// `is_ordinary` promises that x is positive, finite and not subnormal.
llvm::Value* emit_elementary(Writer& writer, ir::Code code, llvm::Value* x, bool is_ordinary = false);

}  // namespace bnm::codegen
