#include "compiler/codegen/maths.h"

#include <llvm/Analysis/VectorUtils.h>

#include "compiler/codegen/elementary.h"

namespace bnm::codegen {
namespace {

using llvm::Value;

// Registers of inline maths in one function. The rest call a shared copy, which gives the same bits.
constexpr int kMostInlined = 24;

Value* call_shared_copy(Writer& w, ir::Code code, Value* x) {
  const std::string name(ir::describe(code).name);
  llvm::Function* function = w.module.getFunction("vector_" + name);
  if (function == nullptr) {
    function = w.define("vector_" + name, llvm::FunctionType::get(x->getType(), {x->getType()}, false), true,
                        [&] { w.CreateRet(emit_elementary(w, code, w.frame.function->getArg(0))); });
    function->setDoesNotAccessMemory();
    function->setWillReturn();
  }
  return w.CreateCall(function, {x});
}

Value* on_register(Writer& w, ir::Code code, const LlvmValues& operands) {
  if (!is_elementary(w, code)) return call_library(w, code, operands);
  if (w.frame.is_hot && w.frame.inlined_maths++ < kMostInlined) return emit_elementary(w, code, operands[0]);
  return call_shared_copy(w, code, operands[0]);
}

// `count` lanes from `first` on, going round if there are too few.
Value* take_lanes(Writer& w, Value* vector, int first, int count) {
  const auto size = static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  if (size == count) return vector;
  std::vector<int> chosen(count);
  for (int lane = 0; lane < count; ++lane) chosen[lane] = (first + lane) % size;
  return w.CreateShuffleVector(vector, chosen);
}

}  // namespace

Value* emit_maths(Writer& writer, ir::Code code, const LlvmValues& operands) {
  if (!operands.front()->getType()->isVectorTy()) return call_library(writer, code, operands);
  const int width = std::max(2, writer.target.vector_width);
  LlvmValues registers;
  for (int first = 0; first < writer.lanes; first += width) {
    LlvmValues parts;
    for (Value* operand : operands) parts.push_back(take_lanes(writer, operand, first, width));
    registers.push_back(on_register(writer, code, parts));
  }
  Value* joined = registers.size() == 1 ? registers.front() : llvm::concatenateVectors(writer, registers);
  return take_lanes(writer, joined, 0, writer.lanes);
}

Value* call_library(Writer& writer, ir::Code code, const LlvmValues& operands) {
  llvm::Type* type = operands.front()->getType();
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const int width = vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
  llvm::CallInst* call = writer.call(maths_symbol(code, width), type, operands);
  call->setDoesNotAccessMemory();
  call->addFnAttr(llvm::Attribute::WillReturn);
  if (vector == nullptr) return call;

  // SLEEF gives a NaN of its own.
  Value* result = call;
  for (Value* operand : llvm::reverse(operands)) {
    Value* takes_payload = writer.CreateFCmpUNO(operand, operand);
    if (code == ir::Code::Pow)
      takes_payload = writer.CreateAnd(takes_payload, writer.CreateFCmpUNO(call, call));
    result = writer.CreateSelect(takes_payload, operand, result);
  }
  return result;
}

Value* multiply_add(Writer& writer, Value* a, Value* b, Value* c) {
  if (!writer.has_fma()) return writer.CreateFAdd(writer.CreateFMul(a, b), c);
  return writer.CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, c});
}

}  // namespace bnm::codegen
