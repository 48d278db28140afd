// Transcendental functions: libm for scalars, SLEEF for vectors, and inline code for the commonest.
#pragma once

#include "compiler/codegen/writer.h"
#include "compiler/ir/ir.h"

namespace bnm::codegen {

// The operands are all scalars or all vectors.
llvm::Value* emit_maths(Writer& writer, const ir::Op& op, const LlvmValues& operands);

// Applies a function of single registers to vectors of any number of lanes.
llvm::Value* by_registers(Writer& writer, const LlvmValues& operands,
                          llvm::function_ref<llvm::Value*(const LlvmValues&)> apply);

llvm::Value* call_sleef(Writer& writer, ir::Code code, const LlvmValues& operands);

// a * b + c. It is rounded twice on a target without FMA, where rounding once is a hundred times slower.
llvm::Value* multiply_add(Writer& writer, llvm::Value* a, llvm::Value* b, llvm::Value* c);

}  // namespace bnm::codegen
