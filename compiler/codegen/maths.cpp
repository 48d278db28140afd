#include "compiler/codegen/maths.h"

#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/codegen/elementary.h"

namespace bnm::codegen {
namespace {

using llvm::Value;

// Uses of inline maths in one function. The rest call a shared copy, which gives the same bits.
constexpr int kMostInlined = 10;

int lanes_of(const Value* vector) {
  return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
}

// `count` lanes from `first` on, going round if there are too few.
Value* take_lanes(Writer& w, Value* vector, int first, int count) {
  const int size = lanes_of(vector);
  if (size == count) return vector;
  std::vector<int> chosen(count);
  for (int lane = 0; lane < count; ++lane) chosen[lane] = (first + lane) % size;
  return w.CreateShuffleVector(vector, chosen);
}

Value* call_pure(Writer& w, ir::Code code, int width, const LlvmValues& operands) {
  llvm::CallInst* call = w.call(maths_symbol(code, width), operands.front()->getType(), operands);
  call->setDoesNotAccessMemory();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

}  // namespace

Value* emit_maths(Writer& writer, const ir::Op& op, const LlvmValues& operands) {
  const ir::Code code = op.code;
  Value* x = operands.front();
  if (!x->getType()->isVectorTy()) return call_pure(writer, code, 1, operands);
  if (!Elementary::has(writer, code)) return call_sleef(writer, code, operands);
  const bool is_ordinary = code == ir::Code::Log && op.operands.front()->is(ir::Code::ToUniform);
  return inline_or_shared(writer, is_ordinary ? "ordinary_log" : ir::describe(code).name, operands,
                          [&](const LlvmValues& given) {
                            return Elementary(writer, x->getType()).emit(code, given, is_ordinary);
                          });
}

Value* call_shared(Writer& writer, std::string_view name, const LlvmValues& operands, VectorFunction f) {
  const std::string symbol = fmt::format("{}_on_{}_lanes", name, lanes_of(operands.front()));
  llvm::Function* function = writer.module.getFunction(symbol);
  if (function == nullptr) {
    const std::vector types(operands.size(), operands.front()->getType());
    function =
        writer.define(symbol, llvm::FunctionType::get(types.front(), types, false), Effort::Optimise, [&] {
          LlvmValues given;
          for (llvm::Argument& argument : writer.frame.function->args()) given.push_back(&argument);
          writer.CreateRet(f(given));
        });
    function->setDoesNotAccessMemory();
    function->setWillReturn();
  }
  return writer.CreateCall(function, operands);
}

Value* inline_or_shared(Writer& writer, std::string_view name, const LlvmValues& operands, VectorFunction f) {
  if (writer.frame.effort == Effort::Most && writer.frame.inlined_maths++ < kMostInlined) return f(operands);
  return call_shared(writer, name, operands, f);
}

Value* look_up(Writer& writer, const RegisterTable& table, Value* index) {
  const llvm::ArrayRef<double> entries(table);
  Value* low = llvm::ConstantDataVector::get(writer.getContext(), entries.take_front(kRegisterTableSize / 2));
  Value* high = llvm::ConstantDataVector::get(writer.getContext(), entries.take_back(kRegisterTableSize / 2));
  return by_registers(writer, {index}, [&](const LlvmValues& part) {
    return writer.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_pd_512, {low, part[0], high});
  });
}

Value* by_registers(Writer& writer, const LlvmValues& operands, VectorFunction apply) {
  const int width = writer.target.vector_width;
  LlvmValues registers;
  for (int first = 0; first < writer.lanes; first += width) {
    LlvmValues parts;
    for (Value* operand : operands) parts.push_back(take_lanes(writer, operand, first, width));
    registers.push_back(apply(parts));
  }
  Value* joined = registers.size() == 1 ? registers.front() : llvm::concatenateVectors(writer, registers);
  return take_lanes(writer, joined, 0, writer.lanes);
}

Value* call_sleef(Writer& writer, ir::Code code, const LlvmValues& operands) {
  Value* given = by_registers(writer, operands, [&](const LlvmValues& parts) {
    return call_pure(writer, code, writer.target.vector_width, parts);
  });
  // SLEEF gives a NaN of its own, without the operand's payload.
  Value* result = given;
  for (Value* operand : llvm::reverse(operands)) {
    Value* takes_payload = writer.CreateFCmpUNO(operand, operand);
    if (code == ir::Code::Pow)
      takes_payload = writer.CreateAnd(takes_payload, writer.CreateFCmpUNO(given, given));
    result = writer.CreateSelect(takes_payload, operand, result);
  }
  return result;
}

Value* multiply_add(Writer& writer, Value* a, Value* b, Value* c) {
  if (!writer.has_fma()) return writer.CreateFAdd(writer.CreateFMul(a, b), c);
  return writer.CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, c});
}

}  // namespace bnm::codegen
