#include "compiler/passes/find_products.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/edit.h"
#include "compiler/passes/rebuild.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

bool has_checks(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op* op) { return op->results.empty(); });
}

// A term of a sum over k, in turn i of a loop over rows, as scalars * matrix[i][k] * vector[k].
class Factors {
 public:
  Factors(const Block& rows, const Block& sum) : rows_(&rows), sum_(&sum) {
    axes_ = {{rows.parameters.front(), Axis::Row}, {sum.parameters.front(), Axis::Column}};
  }

  bool add(Value* factor) {
    if (factor->block->encloses(rows_)) {
      scalars.push_back(factor);
      return true;
    }
    if (factor->is(Multiply)) return add(factor->op->operands[0]) && add(factor->op->operands[1]);
    std::vector<Axis> read;
    for (; factor->is(Index) && axes_.contains(factor->op->operands[1]); factor = factor->op->operands[0]) {
      read.insert(read.begin(), axes_.at(factor->op->operands[1]));
      if (factor->op->operands[0]->shape.front() != (read.front() == Axis::Row ? rows_ : sum_)->count)
        return false;
    }
    if (read.empty()) return false;
    const bool is_fixed = !rows_->encloses(factor->block) && factor->block->encloses(rows_);
    if (is_fixed && read == std::vector{Axis::Column}) return std::exchange(vector, factor) == nullptr;
    if (Factors deeper = *this; deeper.add_products(factor, read)) {
      *this = deeper;
      return true;
    }
    return is_fixed && read == std::vector{Axis::Row, Axis::Column} &&
           std::exchange(matrix, factor) == nullptr;
  }

  Value* matrix = nullptr;
  Value* vector = nullptr;
  Values scalars;

 private:
  enum class Axis : std::uint8_t { Row, Column };

  // An element of an array of products, such as `X * beta`.
  bool add_products(Value* array, std::span<const Axis> read) {
    if (read.empty()) return array->is(Multiply) && add(array);
    if (!is_collected(array) || has_checks(*array->op->blocks.front())) return false;
    const Block& producer = *array->op->blocks.front();
    axes_[producer.parameters.front()] = read.front();
    return add_products(producer.yields[place_of(array)], read.subspan(1));
  }

  const Block* rows_;
  const Block* sum_;
  std::unordered_map<const Value*, Axis> axes_;
};

// What multiplies to the term, if all that the loop does is add terms to a real.
Values term_added_by(const Op& op) {
  if (op.code != Loop || op.results.size() != 1 || op.loop.carries != 1 ||
      op.result()->scalar != Scalar::Real || has_checks(*op.blocks.front()))
    return {};
  const Value* total = op.blocks.front()->parameters[1];
  const Value* next = op.blocks.front()->yields.front();
  if (next->is(Fma) && next->op->operands[2] == total) return {next->op->operands[0], next->op->operands[1]};
  return next->is(Add) && next->op->operands[0] == total ? Values{next->op->operands[1]} : Values{};
}

class ProductFinder : public Rewriter {
 public:
  using Rewriter::Rewriter;

  void rewrite(const Op& op) override {
    const Block& rows = *op.block;
    if (const Values term = term_added_by(op); !term.empty() && is_row_loop(rows)) {
      Factors factors(rows, *op.blocks.front());
      if (std::ranges::all_of(term, [&](Value* factor) { return factors.add(factor); }) &&
          factors.matrix != nullptr && factors.vector != nullptr) {
        Value* sum = builder_.index(product_before_loop(factors.matrix, factors.vector),
                                    (*this)[rows.parameters.front()]);
        for (Value* scalar : factors.scalars) sum = builder_.apply(Multiply, {sum, (*this)[scalar]});
        return bind(op.result(), builder_.apply(Add, {(*this)[op.operands[1]], sum}));
      }
    }
    Rewriter::rewrite(op);
  }

 private:
  // A sweep may be too long for an array of its sums, and a `while` may stop early.
  static bool is_row_loop(const Block& block) {
    return block.role == Block::Role::Body && !block.owner->loop.conditional && !block.owner->loop.is_sweep;
  }

  Value* product_before_loop(Value* matrix, Value* vector) {
    const Builder::Inside before(builder_, builder_.block()->parent);
    return builder_.product((*this)[matrix], (*this)[vector]);
  }
};

}  // namespace

Block* find_products(Builder& builder, const Block& function) {
  return rebuild_function<ProductFinder>(builder, function);
}

}  // namespace bnm::passes
