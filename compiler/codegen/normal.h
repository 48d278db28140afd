// bnm::normal_magnitude as machine code. Scalars and vectors give the same bits.
#pragma once

#include "compiler/codegen/writer.h"

namespace bnm::codegen {

llvm::Value* emit_normal_magnitude(Writer& writer, llvm::Value* p);

}  // namespace bnm::codegen
