#include "compiler/elaborate/many_calls.h"

#include <algorithm>

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/influence.h"
#include "compiler/ir/rewriter.h"
#include "compiler/passes/hazards.h"

namespace bnm::elaborate {
namespace {

using ir::Code;

class Restater : public ir::Rewriter {
 public:
  Restater(Elaborator& e, const ir::Block& function)
      : Rewriter(e.ir), e_(e), function_(function), influence_(function), home_(e.ir.block()) {}

  void rewrite(const ir::Op& op) override {
    if (op.code == Code::Derivative || op.code == Code::NoDerivative) {
      bind(op.result(), (*this)[op.operands[0]]);
    } else if (can_leave_branch(op)) {
      const ir::Builder::Inside outside(builder_, home_);
      Rewriter::rewrite(op);
    } else if (op.code == Code::Divide && influence_.has(op.operands[0]) &&
               is_reused(op.operands[1], op.block)) {
      ir::Value* reciprocal = builder_.apply(Code::Divide, {builder_.real(1), (*this)[op.operands[1]]});
      bind(op.result(), builder_.apply(Code::Multiply, {(*this)[op.operands[0]], reciprocal}));
    } else if (op.code == Code::Product && op.result()->rank() == 1 && favours_transpose(op)) {
      const auto factor = [&](ir::Value* old) { return old->rank() == 2 ? transposed(old) : (*this)[old]; };
      bind(op.result(), builder_.product(factor(op.operands[1]), factor(op.operands[0])));
    } else {
      Rewriter::rewrite(op);
    }
  }

 private:
  // Work on data alone, as after an early `return`, is put where it can be hoisted from the calls.
  bool can_leave_branch(const ir::Op& op) {
    return op.block->role == ir::Block::Role::Branch && !op.results.empty() && !influence_.any(op.results) &&
           passes::may_run_untaken(op) && std::ranges::all_of(ir::free_values(op), [&](ir::Value* used) {
             return !influence_.has(used) && (*this)[used]->block->encloses(home_);
           });
  }

  // Whether it is the same in every call, or in every turn of a loop around the block.
  [[nodiscard]] bool is_reused(const ir::Value* value, const ir::Block* block) const {
    for (; block->depth > value->block->depth && block != &function_; block = block->parent) {
      if (block->role == ir::Block::Role::Body) return true;
    }
    return !influence_.has(value);
  }

  // A vector times a matrix is fastest, unless the sums are few and long. A large matrix is transposed only
  // if that suits products on both its sides, so that the cache need not hold it twice.
  [[nodiscard]] bool favours_transpose(const ir::Op& product) const {
    constexpr std::int64_t kShortestAxis = 16, kSmallMatrix = 2048, kMostElements = 1 << 22;
    const bool matrix_is_first = product.operands[0]->rank() == 2;
    const ir::Value* matrix = product.operands[matrix_is_first ? 0 : 1];
    const std::int64_t rows = e_.known_size(matrix->shape[0]).value_or(0);
    const std::int64_t columns = e_.known_size(matrix->shape[1]).value_or(0);
    if (influence_.has(matrix) || matrix->block->depth > function_.depth || rows < kShortestAxis ||
        columns > kMostElements / rows) {
      return false;
    }
    return rows >= 4 * columns || (matrix_is_first && rows * columns <= kSmallMatrix && 4 * rows > columns);
  }

  ir::Value* transposed(ir::Value* matrix) {
    ir::Value*& made = transposes_[matrix];
    const ir::Builder::Inside outside(builder_, home_);
    if (made == nullptr) made = permute_axes(e_, plain((*this)[matrix]), {1, 0}).data;
    return made;
  }

  Elaborator& e_;
  const ir::Block& function_;
  Influence influence_;
  ir::Block* home_;
  std::unordered_map<const ir::Value*, ir::Value*> transposes_;
};

}  // namespace

ir::Values splice_for_many_calls(Elaborator& e, const ir::Block& function, const ir::Values& arguments) {
  return Restater(e, function).splice(function, arguments);
}

}  // namespace bnm::elaborate
