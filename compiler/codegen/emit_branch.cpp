// An If that all lanes take the same way, and one at which they may part.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>

#include "compiler/codegen/emitter.h"
#include "compiler/passes/edit.h"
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

void Emitter::offer_to_branches(const ir::Value* result, const Destination& to) {
  for (const ir::Block* branch : result->op->blocks)
    offer(*branch, branch->yields[passes::place_of(result)], to.array, to.old_rows);
}

void Emitter::emit_uniform_if(const ir::Op& op) {
  std::array<llvm::BasicBlock*, 2> ends{w_.new_block("then"), w_.new_block("else")};
  llvm::BasicBlock* after = w_.new_block("after");
  w_.CreateCondBr(in_form(number(op.operands.front()), false), ends[0], ends[1]);

  for (const ir::Value* result : op.results) {
    if (const auto offered = destinations_.extract(result)) offer_to_branches(result, offered.mapped());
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

  // A branch writes only its own lanes of a destination, so the other still finds the old contents in its.
  std::unordered_map<const ir::Value*, Array> homes;
  for (const ir::Value* result : op.results) {
    const auto offered = destinations_.extract(result);
    if (!offered || !offered.mapped().array.is_dense() || !offered.mapped().array.is_private) continue;
    homes.emplace(result, offered.mapped().array);
    offer_to_branches(result, offered.mapped());
  }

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
    const auto home = homes.find(result);
    item(result) = home != homes.end() ? home->second : is_in_place ? a : allocate_like(result, true);
  }

  // Where no lane takes a branch, the results do not wait for the condition.
  const auto is_scalar = [](const ir::Value* value) { return value->rank() == 0; };
  const bool is_one_sided = op.blocks[1]->ops.empty();
  LlvmValues scalars;
  for (const ir::Value* yield : llvm::make_filter_range(op.blocks[1]->yields, is_scalar)) {
    scalars.push_back(is_one_sided ? w_.widen(number(yield))
                                   : llvm::Constant::getNullValue(w_.wide(w_.type_of(yield->scalar))));
  }
  for (const auto [side, branch] : llvm::zip(sides, op.blocks)) {
    const bool is_first = branch == op.blocks.front();
    w_.SetInsertPoint(side.before);
    w_.CreateCondBr(w_.any(side.mask), side.first, side.after);
    w_.SetInsertPoint(side.last);
    w_.mask = side.mask;
    LlvmValues taken;
    for (const auto [result, yield] : llvm::zip(op.results, branch->yields)) {
      if (!is_scalar(result)) {
        put(array(result), item(yield), yield);
        continue;
      }
      llvm::Value* so_far = scalars[taken.size()];
      llvm::Value* own = w_.widen(number(yield));
      if (is_first) {
        taken.push_back(is_one_sided ? w_.CreateSelect(condition, own, so_far) : own);
      } else {
        taken.push_back(is_one_sided ? so_far : w_.CreateSelect(condition, so_far, own));
      }
    }
    side.last = w_.GetInsertBlock();
    w_.CreateBr(side.after);
    w_.SetInsertPoint(side.after);
    for (const auto [scalar, next] : llvm::zip(scalars, taken)) {
      if (next != scalar) scalar = w_.merge(next, side.last, scalar, side.before);
    }
  }
  w_.mask = outer_mask;
  for (const auto [result, scalar] : llvm::zip(llvm::make_filter_range(op.results, is_scalar), scalars))
    item(result) = Number{scalar};
}

}  // namespace bnm::codegen
