#include "compiler/codegen/emit.h"

#include <llvm/IR/MDBuilder.h>

#include "compiler/codegen/arithmetic.h"
#include "compiler/codegen/emitter.h"
#include "runtime/abi.h"

namespace bnm::codegen {

void emit(const ir::Module& module, const Target& target, llvm::Module& into) {
  Emitter(module, target, into).emit_main();
  for (llvm::GlobalVariable& global : llvm::make_early_inc_range(into.globals())) {
    if (global.use_empty()) global.eraseFromParent();
  }
}

int size_of(const ir::Block& block) {
  int size = 0;
  ir::walk(block, [&](const ir::Op&) { ++size; });
  return size;
}

Emitter::Emitter(const ir::Module& module, const Target& target, llvm::Module& into)
    : module_(module),
      w_(into, target),
      memory_(w_),
      items_(module.values.size()),
      is_used_(module.values.size()) {
  if (target.shows_operations) profiled_ = profiled_operations(module);
  ir::walk(*module.main, [&](const ir::Op& op) {
    for (const ir::Value* operand : op.operands) is_used_[operand->id] = true;
    for (const ir::Block* block : op.blocks) {
      for (const ir::Value* yield : block->yields) is_used_[yield->id] = true;
    }
  });
}

void Emitter::emit_main() {
  auto last_uses = plan_.last_uses(*module_.main);
  auto* type = llvm::FunctionType::get(w_.getVoidTy(), {w_.getPtrTy()}, false);
  llvm::Function* main = w_.define(kEntrySymbol, type, Effort::Least, [&] {
    for (const ir::Op* op : module_.main->ops) {
      emit_op(*op);
      for (const ir::Value* dead : last_uses[op]) {
        llvm::Value* data = array(dead).data;
        if (llvm::isa<llvm::CallInst>(data)) w_.call(runtime::discard, w_.context(), data);
      }
    }
    w_.CreateRetVoid();
  });
  main->setLinkage(llvm::Function::ExternalLinkage);
}

void Emitter::emit_block(const ir::Block& block) {
  for (const ir::Op* op : block.ops) emit_op(*op);
}

void Emitter::emit_op(const ir::Op& op) {
  using enum ir::Code;
  const int outer_site = std::exchange(site_, op.site);
  const ir::Value* result = op.results.empty() ? nullptr : op.result();
  switch (op.code) {
    case Constant:
      item(result) = Number{constant(result)};
      break;
    case Undefined:
      item(result) = result->rank() == 0 ? Item{Number{constant(result)}} : storage_for(result).array;
      break;
    case Index:
      item(result) = element_of(array(op.operands[0]), op.operands[0], std::span(op.operands).subspan(1));
      break;
    case Reshape:
      item(result) = item(op.operands[0]);
      break;
    case Copy:
      item(result) = storage_for(result).array;
      put(array(result), item(op.operands[0]), result);
      break;
    case Pack:
      emit_pack(op);
      break;
    case Update:
      emit_update(op);
      break;
    case Product:
      profiled(op, [&] { emit_product(op); });
      break;
    case Input:
      emit_input(op);
      break;
    case Output:
      emit_output(op);
      break;
    case Extern:
      profiled(op, [&] { emit_extern(op); });
      break;
    case Check:
      emit_check(op);
      break;
    case Loop:
      emit_loop(op);
      break;
    case If:
      diverges(op) ? emit_divergent_if(op) : emit_uniform_if(op);
      break;
    default: {
      ensure(ir::is_scalar(op.code), "the code generator needs lowered IR");
      std::vector<Number> operands;
      for (const ir::Value* operand : op.operands) operands.push_back(number(operand));
      item(result) = emit_scalar(w_, op, operands);
    }
  }
  site_ = outer_site;
}

void Emitter::emit_check(const ir::Op& op) {
  const Number holds = number(op.operands.front());
  llvm::Value* fails = w_.CreateNot(holds.value);
  const bool by_lanes =
      !std::ranges::all_of(op.operands, [&](auto* value) { return number(value).is_uniform(); });
  if (holds.is_vector()) fails = w_.active_where(fails);
  llvm::BasicBlock* failed = w_.new_block("failed");
  llvm::BasicBlock* passed = w_.new_block("passed");
  w_.CreateCondBr(w_.any(fails), failed, passed,
                  llvm::MDBuilder(w_.getContext()).createUnlikelyBranchWeights());

  w_.SetInsertPoint(failed);
  if (!holds.is_vector()) fails = by_lanes && w_.mask != nullptr ? w_.mask : w_.getTrue();
  LlvmValues shown;
  for (const ir::Value* operand : llvm::drop_begin(op.operands)) {
    llvm::Value* value = in_form(number(operand), by_lanes);
    const bool is_bool = operand->scalar == ir::Scalar::Bool;
    shown.push_back(is_bool ? w_.CreateZExt(value, value->getType()->getWithNewBitWidth(64)) : value);
  }
  llvm::CallInst* told =
      w_.call(op.is_warning() ? runtime::warn : runtime::fail_check, w_.context(), w_.integer(op.site),
              w_.CreateZExt(w_.lane_bits(fails), w_.getInt64Ty()), w_.record(shown),
              w_.integer(std::ssize(shown)), w_.integer(by_lanes ? w_.lanes : 1));
  if (op.is_warning()) {
    w_.CreateBr(passed);
  } else {
    told->setDoesNotReturn();
    w_.CreateUnreachable();
  }
  w_.SetInsertPoint(passed);
}

// An undefined scalar is zero.
llvm::Constant* Emitter::constant(const ir::Value* value) {
  if (value->scalar == ir::Scalar::Bool) return w_.getInt1(value->op->bits != 0);
  return llvm::ConstantExpr::getBitCast(w_.getInt64(value->op->bits), w_.type_of(value->scalar));
}

LlvmValues Emitter::shape(const ir::Value* value) {
  LlvmValues sizes;
  for (const ir::Value* size : value->shape) sizes.push_back(in_form(number(size), false));
  return sizes;
}

bool Emitter::varies(const ir::Value* value) const { return uniformity_ && !uniformity_->is_uniform(value); }

bool Emitter::diverges(const ir::Op& op) const { return uniformity_ && uniformity_->diverges(op); }

llvm::Value* Emitter::in_form(Number scalar, bool as_vector) {
  ensure(as_vector || scalar.is_uniform(), "a value that must be uniform varies");
  return as_vector ? w_.widen(scalar) : scalar.value;
}

}  // namespace bnm::codegen
