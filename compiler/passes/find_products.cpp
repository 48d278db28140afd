#include "compiler/passes/find_products.h"

#include <algorithm>

#include "compiler/passes/edit.h"
#include "compiler/passes/rebuild.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

bool has_checks(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op* op) { return op->results.empty(); });
}

// Whether it is from outside the body, or is a row that could be.
bool is_fixed(const Value* value, const Block& body) {
  return !body.encloses(value->block) ||
         (value->is(Index) &&
          std::ranges::all_of(value->op->operands, [&](const Value* v) { return !body.encloses(v->block); }));
}

// The array that `value` reads at the index of a loop that covers all of it, or null.
Value* array_read(const Value* value, const Block& body) {
  if (!value->is(Index) || value->op->operands[1] != body.parameters.front()) return nullptr;
  Value* array = value->op->operands[0];
  return array->shape.front() == body.count && is_fixed(array, body) ? array : nullptr;
}

using Vectors = std::array<Value*, 2>;

// The vectors a and b, if the term is a[k] * b[k] in turn k.
Vectors factors_of(const Value* term, const Block& body) {
  if (has_checks(body)) return {};
  if (term->is(Multiply) || term->is(Fma))
    return {array_read(term->op->operands[0], body), array_read(term->op->operands[1], body)};
  const Value* terms = array_read(term, body);
  if (terms == nullptr || !is_collected(terms)) return {};
  const Block& producer = *terms->op->blocks.front();
  const Value* product = producer.yields[place_of(terms)];
  return product->is(Fma) ? Vectors{} : factors_of(product, producer);
}

// The vectors, if all that the loop does is add their dot product to a real.
Vectors dotted_by(const Op& op) {
  if (op.code != Loop || op.results.size() != 1 || op.loop.carries != 1 ||
      op.result()->scalar != Scalar::Real)
    return {};
  const Block& body = *op.blocks.front();
  const Value* total = body.parameters[1];
  const Value* next = body.yields.front();
  if (next->is(Fma) && next->op->operands[2] == total) return factors_of(next, body);
  if (!next->is(Add) || next->op->operands[0] != total || next->op->operands[1]->is(Fma)) return {};
  return factors_of(next->op->operands[1], body);
}

class ProductFinder : public Rewriter {
 public:
  using Rewriter::Rewriter;

  void rewrite(const Op& op) override {
    const Block& rows = *op.block;
    if (auto [row, vector] = dotted_by(op); row != nullptr && vector != nullptr && is_row_loop(rows)) {
      if (rows.encloses(vector->block)) std::swap(row, vector);
      if (Value* matrix = array_read(row, rows);
          matrix != nullptr && !rows.encloses(matrix->block) && !rows.encloses(vector->block)) {
        Value* sum = builder_.index(product_before_loop(matrix, vector), (*this)[rows.parameters.front()]);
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
