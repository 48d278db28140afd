// The marks that watched code leaves. They are volatile, since another thread reads them.
#include "compiler/codegen/emitter.h"
#include "runtime/watch.h"

namespace bnm::codegen {
namespace {

// The context's second word points to the thread's marks.
llvm::Value* mark_at(Writer& w, std::int64_t offset) {
  llvm::Value* marks = w.CreateLoad(w.getPtrTy(), w.CreatePtrAdd(w.context(), w.integer(sizeof(void*))));
  return w.CreatePtrAdd(marks, w.integer(offset));
}

}  // namespace

void Emitter::profiled(const ir::Op& op, llvm::function_ref<void()> body) {
  const auto found = std::ranges::find(profiled_, &op);
  if (found == profiled_.end()) return body();
  llvm::Value* mark = mark_at(w_, offsetof(runtime::Marks, operation));
  llvm::Value* outer = w_.CreateLoad(w_.getInt64Ty(), mark, true);
  w_.CreateStore(w_.integer(found - profiled_.begin() + 1), mark, true);
  body();
  w_.CreateStore(outer, mark, true);
}

void Emitter::begin_progress(const ir::Op& loop) {
  if (!w_.target.shows_progress) return;
  const bool is_outermost = loop_depth_ == 0;
  if (is_outermost) {
    progress_ = plan_progress(loop);
    w_.call(runtime::begin_progress, w_.context(), w_.integer(loop.site));
  }
  turn_shares_.erase(&loop);
  const Number count = number(loop.operands.front());
  if (!progress_.contains(&loop) || !count.is_uniform()) return;
  if (!is_outermost && !turn_shares_.contains(loop.block->owner)) return;
  llvm::Value* share = llvm::ConstantFP::get(w_.getDoubleTy(), progress_.at(&loop).portion);
  if (!is_outermost) share = w_.CreateFMul(share, turn_shares_.at(loop.block->owner));
  const int lanes = loop.loop.lanes;
  llvm::Value* turns = w_.CreateSDiv(w_.CreateAdd(count.value, w_.integer(lanes - 1)), w_.integer(lanes));
  turn_shares_[&loop] = w_.CreateFDiv(share, w_.CreateSIToFP(turns, w_.getDoubleTy()));
}

void Emitter::count_turn(const ir::Op& loop) {
  if (!turn_shares_.contains(&loop) || !progress_.at(&loop).counts_turns) return;
  llvm::Value* mark = mark_at(w_, offsetof(runtime::Marks, share));
  llvm::Value* done = w_.CreateLoad(w_.getDoubleTy(), mark, true);
  w_.CreateStore(w_.CreateFAdd(done, turn_shares_.at(&loop)), mark, true);
}

}  // namespace bnm::codegen
