// Transcendental functions: libm for scalars, and for vectors inline code, with SLEEF for rare arguments.
#pragma once

#include <array>

#include "compiler/codegen/writer.h"
#include "compiler/ir/ir.h"

namespace bnm::codegen {

// The layout of a double.
inline constexpr unsigned kFractionBits = 52;
inline constexpr int kExponentBias = 1023;

// The operands are all scalars or all vectors.
llvm::Value* emit_maths(Writer& writer, const ir::Op& op, const LlvmValues& operands);

using VectorFunction = llvm::function_ref<llvm::Value*(const LlvmValues&)>;
// f(operands), all of one type, by a call to the one copy of f that has this name and type.
llvm::Value* call_shared(Writer& writer, std::string_view name, const LlvmValues& operands, VectorFunction f);
// The same, but written in place where that repays the time to compile it.
llvm::Value* inline_or_shared(Writer& writer, std::string_view name, const LlvmValues& operands,
                              VectorFunction f);

// table[index mod 16] in each lane, from two registers. Needs AVX-512.
inline constexpr int kRegisterTableSize = 16;
using RegisterTable = std::array<double, kRegisterTableSize>;
llvm::Value* look_up(Writer& writer, const RegisterTable& table, llvm::Value* index);

// Applies a function of single registers to vectors of any number of lanes.
llvm::Value* by_registers(Writer& writer, const LlvmValues& operands, VectorFunction apply);

llvm::Value* call_sleef(Writer& writer, ir::Code code, const LlvmValues& operands);

// a * b + c. It is rounded twice on a target without FMA, where rounding once is a hundred times slower.
llvm::Value* multiply_add(Writer& writer, llvm::Value* a, llvm::Value* b, llvm::Value* c);

}  // namespace bnm::codegen
