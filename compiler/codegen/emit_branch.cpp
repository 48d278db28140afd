// An If that all lanes take the same way, and one at which they may part.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>

#include "compiler/codegen/emitter.h"
#include "compiler/passes/gather_checks.h"

namespace bnm::codegen {
namespace {

// False only if every lane is finite. It tests the sum of the registers.
llvm::Value* may_not_be_finite(Writer& w, llvm::Value* lanes) {
  const int width = w.target.vector_width;
  llvm::Value* sum = nullptr;
  for (int first = 0; first < w.lanes; first += width) {
    llvm::Value* part = w.CreateShuffleVector(lanes, llvm::createSequentialMask(first, width, 0));
    sum = sum == nullptr ? part : w.CreateFAdd(sum, part);
  }
  constexpr int kNanOrInfinite = 0x99;
  llvm::Value* found = w.has_avx512() ? w.CreateIntrinsic(llvm::Intrinsic::x86_avx512_fpclass_pd_512, {},
                                                          {sum, w.getInt32(kNanOrInfinite)})
                                      : w.CreateFCmpUNO(sum, w.CreateFSub(sum, sum));
  return w.CreateIsNotNull(w.CreateBitCast(found, w.getIntNTy(width)));
}

}  // namespace

void Emitter::emit_uniform_if(const ir::Op& op) {
  std::array<llvm::BasicBlock*, 2> ends{w_.new_block("then"), w_.new_block("else")};
  llvm::BasicBlock* after = w_.new_block("after");
  w_.CreateCondBr(in_form(number(op.operands.front()), false), ends[0], ends[1]);

  for (const auto [k, result] : llvm::enumerate(op.results)) {
    const auto offered = destinations_.extract(result);
    if (!offered) continue;
    for (const ir::Block* branch : op.blocks)
      offer(*branch, branch->yields[k], offered.mapped().array, offered.mapped().old_rows);
  }

  std::array<Items, 2> yields;
  for (const auto [side, branch] : llvm::enumerate(op.blocks)) {
    w_.SetInsertPoint(ends[side]);
    emit_block(*branch);
    for (const auto [result, yield] : llvm::zip(op.results, branch->yields)) {
      yields[side].push_back(result->rank() == 0 ? Item{Number{in_form(number(yield), varies(result))}}
                                                 : dense(yield, varies(result)));
    }
    ends[side] = w_.GetInsertBlock();
    w_.CreateBr(after);
  }

  w_.SetInsertPoint(after);
  const auto either = [&](llvm::Value* a, llvm::Value* b) {
    return a == b ? a : w_.merge(a, ends[0], b, ends[1]);
  };
  for (const auto [result, then, otherwise] : llvm::zip(op.results, yields[0], yields[1])) {
    if (result->rank() == 0) {
      item(result) = Number{either(std::get<Number>(then).value, std::get<Number>(otherwise).value)};
      continue;
    }
    Array chosen = std::get<Array>(then);
    chosen.data = either(chosen.data, std::get<Array>(otherwise).data);
    if (chosen.owners != std::get<Array>(otherwise).owners) chosen.owners = nullptr;
    item(result) = chosen;
  }
}

void Emitter::emit_divergent_if(const ir::Op& op) {
  const ir::Value* tested = passes::tested_finite(op.operands.front());
  if (tested == nullptr || !op.results.empty() || !op.blocks.front()->ops.empty()) return emit_each_side(op);
  w_.rarely(may_not_be_finite(w_, w_.widen(number(tested))), [&] { emit_each_side(op); });
}

// Each branch runs in turn for its own lanes, unless it has none.
void Emitter::emit_each_side(const ir::Op& op) {
  struct Side {
    llvm::Value* mask;
    llvm::BasicBlock* before = nullptr;
    llvm::BasicBlock* first = nullptr;
    llvm::BasicBlock* last = nullptr;
    llvm::BasicBlock* after = nullptr;
  };
  llvm::Value* condition = w_.widen(number(op.operands.front()));
  llvm::Value* outer_mask = w_.mask;
  std::array sides{Side{w_.active_where(condition)}, Side{w_.active_where(w_.CreateNot(condition))}};

  // The blocks are left open, because where the arrays go is known only once both branches are written.
  llvm::BasicBlock* before = w_.GetInsertBlock();
  for (const auto [side, branch] : llvm::zip(sides, op.blocks)) {
    side.before = before;
    side.first = w_.new_block("some_lanes");
    w_.SetInsertPoint(side.first);
    w_.mask = side.mask;
    emit_block(*branch);
    side.last = w_.GetInsertBlock();
    before = side.after = w_.new_block("after");
  }

  w_.SetInsertPoint(sides[0].before);
  w_.mask = outer_mask;
  for (const auto [result, then, otherwise] :
       llvm::zip(op.results, op.blocks[0]->yields, op.blocks[1]->yields)) {
    if (result->rank() == 0) continue;
    const Array a = array(then), b = array(otherwise);
    const bool is_in_place = a.data == b.data && a.is_private && a.is_dense() && b.is_dense();
    item(result) = is_in_place ? a : allocate_like(result, true);
  }

  std::array<LlvmValues, 2> scalars;
  for (const auto [side, branch, given] : llvm::zip(sides, op.blocks, scalars)) {
    w_.SetInsertPoint(side.before);
    w_.CreateCondBr(w_.any(side.mask), side.first, side.after);
    w_.SetInsertPoint(side.last);
    w_.mask = side.mask;
    for (const auto [result, yield] : llvm::zip(op.results, branch->yields)) {
      if (result->rank() > 0) put(array(result), item(yield), yield);
    }
    side.last = w_.GetInsertBlock();
    w_.CreateBr(side.after);

    w_.SetInsertPoint(side.after);
    std::vector<Number> reaching;
    for (const ir::Value* yield : branch->yields) {
      if (yield->rank() > 0) continue;
      Number scalar = number(yield);
      if (branch->encloses(yield->block)) {
        scalar.value = w_.merge(scalar.value, side.last,
                                llvm::Constant::getNullValue(scalar.value->getType()), side.before);
      }
      reaching.push_back(scalar);
    }
    for (const Number scalar : reaching) given.push_back(w_.widen(scalar));
  }

  w_.mask = outer_mask;
  std::size_t k = 0;
  for (const ir::Value* result : op.results) {
    if (result->rank() > 0) continue;
    item(result) = Number{w_.CreateSelect(condition, scalars[0][k], scalars[1][k])};
    ++k;
  }
}

}  // namespace bnm::codegen
