#include "compiler/codegen/writer.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

namespace bnm::codegen {
namespace {

bool is_constant(const llvm::Value* value, std::uint64_t wanted) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr && constant->getZExtValue() == wanted;
}

std::vector<llvm::Type*> types_of(llvm::ArrayRef<llvm::Value*> values) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* value : values) types.push_back(value->getType());
  return types;
}

// The uses in `function` of each value that belongs to another.
llvm::MapVector<llvm::Value*, std::vector<llvm::Use*>> foreign_uses(llvm::Function& function) {
  llvm::MapVector<llvm::Value*, std::vector<llvm::Use*>> found;
  for (llvm::Instruction& user : llvm::instructions(function)) {
    for (llvm::Use& use : user.operands()) {
      const llvm::Function* home = &function;
      if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(use)) home = instruction->getFunction();
      if (const auto* argument = llvm::dyn_cast<llvm::Argument>(use)) home = argument->getParent();
      if (home != &function) found[use.get()].push_back(&use);
    }
  }
  return found;
}

}  // namespace

bool Writer::has_fma() const { return target.vector_width >= 4; }

llvm::Type* Writer::type_of(ir::Scalar scalar) {
  if (scalar == ir::Scalar::Real) return getDoubleTy();
  return scalar == ir::Scalar::Int ? getInt64Ty() : getInt1Ty();
}

llvm::Constant* Writer::steps(std::int64_t stride) {
  std::vector<std::uint64_t> values(lanes);
  for (std::size_t lane = 0; lane < values.size(); ++lane) values[lane] = lane * stride;
  return llvm::ConstantDataVector::get(getContext(), values);
}

llvm::Value* Writer::widen(Number number) {
  if (number.is_vector()) return number.value;
  llvm::Value* same = CreateVectorSplat(lanes, number.value);
  return number.stride == 0 ? same : CreateAdd(same, steps(number.stride));
}

Number Writer::add(Number a, Number b) {
  if (a.is_uniform() && is_constant(a.value, 0)) return b;
  if (b.is_uniform() && is_constant(b.value, 0)) return a;
  if (a.is_vector() || b.is_vector()) return {CreateAdd(widen(a), widen(b))};
  return {CreateAdd(a.value, b.value),
          static_cast<std::int64_t>(static_cast<std::uint64_t>(a.stride) + b.stride)};
}

Number Writer::multiply(Number a, Number b) {
  if (a.is_uniform() && llvm::isa<llvm::ConstantInt>(a.value)) std::swap(a, b);
  const auto* factor = b.is_uniform() ? llvm::dyn_cast<llvm::ConstantInt>(b.value) : nullptr;
  if (factor != nullptr && factor->isOne()) return a;
  if (factor != nullptr && !a.is_vector()) {
    return {CreateMul(a.value, b.value), static_cast<std::int64_t>(factor->getZExtValue() * a.stride)};
  }
  if (a.is_uniform() && b.is_uniform()) return {CreateMul(a.value, b.value)};
  return {CreateMul(widen(a), widen(b))};
}

// A select and not an `and`, so that nothing in an idle lane can reach the mask.
llvm::Value* Writer::active_where(llvm::Value* condition) {
  return mask == nullptr ? condition : CreateLogicalAnd(mask, condition);
}

llvm::Value* Writer::first_lanes(llvm::Value* count) {
  llvm::Value* few =
      CreateTrunc(CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, integer(lanes)), getInt32Ty());
  return CreateICmpSLT(CreateTrunc(steps(1), wide(getInt32Ty())), widen({few}));
}

llvm::Constant* Writer::constant_first_lanes(std::int64_t count) {
  std::vector<llvm::Constant*> bits(lanes, getFalse());
  std::fill_n(bits.begin(), count, getTrue());
  return llvm::ConstantVector::get(bits);
}

llvm::Value* Writer::lane_bits(llvm::Value* bools) {
  return bools->getType()->isVectorTy() ? CreateBitCast(bools, getIntNTy(lanes)) : bools;
}

llvm::BasicBlock* Writer::new_block(const char* name) {
  return llvm::BasicBlock::Create(getContext(), name, frame.function);
}

void Writer::when(llvm::Value* condition, llvm::function_ref<void()> body) {
  llvm::BasicBlock* then = new_block("then");
  llvm::BasicBlock* after = new_block("after");
  CreateCondBr(condition, then, after);
  SetInsertPoint(then);
  body();
  CreateBr(after);
  SetInsertPoint(after);
}

void Writer::rarely(llvm::Value* condition, llvm::function_ref<void()> body) {
  llvm::BasicBlock* before = GetInsertBlock();
  when(condition, body);
  before->getTerminator()->setMetadata(llvm::LLVMContext::MD_prof,
                                       llvm::MDBuilder(getContext()).createUnlikelyBranchWeights());
}

llvm::Value* Writer::unless(llvm::Value* condition, llvm::Value* usual,
                            llvm::function_ref<llvm::Value*()> rare) {
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* rare_end = nullptr;
  llvm::Value* replacement = nullptr;
  rarely(condition, [&] {
    replacement = rare();
    rare_end = GetInsertBlock();
  });
  return merge(usual, before, replacement, rare_end);
}

void Writer::repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body) {
  if (is_constant(count, 1)) return body(integer(0));
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* turn = new_block("repeat");
  llvm::BasicBlock* after = new_block("after");
  CreateCondBr(CreateICmpSGT(count, integer(0)), turn, after);
  SetInsertPoint(turn);
  llvm::PHINode* index = CreatePHI(getInt64Ty(), 2);
  index->addIncoming(integer(0), before);
  body(index);
  llvm::Value* next = CreateNSWAdd(index, integer(1));
  index->addIncoming(next, GetInsertBlock());
  CreateCondBr(CreateICmpSLT(next, count), turn, after);
  SetInsertPoint(after);
}

llvm::PHINode* Writer::merge(llvm::Value* a, llvm::BasicBlock* from_a, llvm::Value* b,
                             llvm::BasicBlock* from_b) {
  llvm::PHINode* merged = CreatePHI(a->getType(), 2);
  merged->addIncoming(a, from_a);
  merged->addIncoming(b, from_b);
  return merged;
}

llvm::AllocaInst* Writer::stack_slot(llvm::Type* type) {
  llvm::BasicBlock& entry = frame.function->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Value* Writer::record(llvm::ArrayRef<llvm::Value*> fields) {
  llvm::StructType* type = llvm::StructType::get(getContext(), types_of(fields));
  llvm::Value* slot = stack_slot(type);
  for (unsigned k = 0; k < fields.size(); ++k) CreateStore(fields[k], CreateStructGEP(type, slot, k));
  return slot;
}

llvm::Function* Writer::define(const llvm::Twine& name, llvm::FunctionType* type, Effort effort,
                               llvm::function_ref<void()> body) {
  auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr(llvm::Attribute::NoInline);
  if (effort == Effort::Least) function->addFnAttr(llvm::Attribute::OptimizeNone);
  const InsertPointGuard resume(*this);
  const Frame outer = std::exchange(frame, Frame{function, effort});
  SetInsertPoint(new_block("entry"));
  body();
  frame = outer;
  return function;
}

Closure Writer::close(const char* name, llvm::ArrayRef<llvm::Type*> parameters, Effort effort,
                      llvm::function_ref<void(const LlvmValues&)> body) {
  std::vector<llvm::Type*> all{getPtrTy(), getPtrTy()};
  all.insert(all.end(), parameters.begin(), parameters.end());
  LlvmValues captured;
  llvm::Function* function = define(name, llvm::FunctionType::get(getVoidTy(), all, false), effort, [&] {
    LlvmValues arguments;
    for (llvm::Argument& argument : llvm::drop_begin(frame.function->args(), 2))
      arguments.push_back(&argument);
    body(arguments);
    CreateRetVoid();

    const auto foreign = foreign_uses(*frame.function);
    for (const auto& [value, uses] : foreign) captured.push_back(value);
    llvm::StructType* type = llvm::StructType::get(getContext(), types_of(captured));
    SetInsertPointPastAllocas(frame.function);
    unsigned field = 0;
    for (const auto& [value, uses] : foreign) {
      llvm::Value* own =
          CreateLoad(value->getType(), CreateStructGEP(type, frame.function->getArg(1), field++));
      for (llvm::Use* use : uses) use->set(own);
    }
  });
  return {function, record(captured)};
}

LlvmValues Writer::outline(Effort effort, llvm::function_ref<LlvmValues()> body) {
  const Frame caller = frame;
  std::vector<llvm::AllocaInst*> slots;
  const Closure closure = close("loop", {}, effort, [&](const LlvmValues&) {
    for (llvm::Value* result : body()) {
      const Frame own = std::exchange(frame, caller);
      slots.push_back(stack_slot(result->getType()));
      frame = own;
      CreateStore(result, slots.back());
    }
  });
  CreateCall(closure.function, {context(), closure.captures});
  LlvmValues results;
  for (llvm::AllocaInst* slot : slots) results.push_back(CreateLoad(slot->getAllocatedType(), slot));
  return results;
}

llvm::CallInst* Writer::call(std::string_view symbol, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments) {
  auto* type = llvm::FunctionType::get(result, types_of(arguments), false);
  llvm::CallInst* made = CreateCall(module.getOrInsertFunction(symbol, type), arguments);
  made->setDoesNotThrow();
  return made;
}

}  // namespace bnm::codegen
