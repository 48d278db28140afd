#include "compiler/passes/unroll.h"

#include <algorithm>

#include "compiler/passes/estimate.h"
#include "compiler/passes/rebuild.h"

namespace bnm::passes {

using namespace ir;

namespace {

constexpr std::int64_t kMostTurns = 4;
constexpr std::int64_t kMostTurnsOverPack = 8;       // There, unrolling also spares building the array.
constexpr std::int64_t kMostTurnsOfRecurrence = 16;  // Of scalars alone, whose index then folds away.
constexpr double kMostOperations = 160;
constexpr double kMostMultiplyAdds = 64;

bool is_at_most(const Value* size, std::int64_t limit) {
  const std::optional<std::int64_t> known = constant_int(size);
  return known && *known >= 1 && *known <= limit;
}

// The operations left after unrolling the whole nest; too many if it has a loop that is not tiny.
double unrolled_size(const Op& op) {
  if (op.code == Code::Loop && (!is_at_most(op.operands.front(), kMostTurnsOverPack) || op.loop.is_sweep ||
                                op.loop.conditional || op.loop.appends > 0)) {
    return kMostOperations + 1;
  }
  double size = 1;
  for (const Block* block : op.blocks) {
    if (block->role == Block::Role::Merge) continue;
    for (const Op* inner : block->ops) size += unrolled_size(*inner);
  }
  return op.code == Code::Loop ? size * turns(op) : size;
}

bool is_tiny_product(const Op& op) {
  const auto is_tiny = [](const Value* size) { return is_at_most(size, kMostTurnsOverPack); };
  return op.code == Code::Product && std::ranges::all_of(op.operands[0]->shape, is_tiny) &&
         std::ranges::all_of(op.operands[1]->shape, is_tiny) && multiply_adds(op) <= kMostMultiplyAdds;
}

class Unroller : public Rewriter {
 public:
  using Rewriter::Rewriter;

  void rewrite(const Op& op) override {
    if (is_tiny_product(op))
      return bind(op.result(), product((*this)[op.operands[0]], (*this)[op.operands[1]]));
    if (op.code == Code::Loop && is_tiny_loop(op)) return unroll_loop(op);
    Rewriter::rewrite(op);
  }

 private:
  [[nodiscard]] bool is_tiny_loop(const Op& loop) const {
    const Block& body = *loop.blocks.front();
    const bool reads_pack = std::ranges::any_of(body.ops, [&](const Op* op) {
      return op->code == Code::Index && op->operands[1] == body.parameters.front() &&
             (*this)[op->operands[0]]->is(Code::Pack);
    });
    const bool is_recurrence =
        !loop.is_parallel() && !loop.loop.conditional && std::ssize(loop.results) == loop.loop.carries &&
        std::ranges::all_of(body.ops, [](const Op* op) { return is_scalar(op->code); });
    if (is_recurrence && is_at_most(body.count, kMostTurnsOfRecurrence))
      return turns(loop) * static_cast<double>(body.ops.size()) <= kMostOperations;
    return is_at_most(body.count, reads_pack ? kMostTurnsOverPack : kMostTurns) &&
           unrolled_size(loop) <= kMostOperations;
  }

  void unroll_loop(const Op& loop) {
    Values carries = (*this)[std::span(loop.operands).subspan(1)];
    std::vector<Values> columns(loop.loop.collects);
    for (std::int64_t turn = 0; turn < constant_int(loop.operands.front()); ++turn) {
      carries.insert(carries.begin(), builder_.integer(turn));
      LoopYields yields = split(loop.loop, splice(*loop.blocks.front(), carries));
      carries = std::move(yields.carries);
      for (std::size_t k = 0; k < columns.size(); ++k) columns[k].push_back(yields.collects[k]);
    }
    for (const Values& rows : columns) carries.push_back(builder_.pack(rows.front()->scalar, rows));
    bind(loop.results, carries);
  }

  template <typename Element>
  Value* pack_along(Value* size, const Element& element) {
    Values elements;
    for (std::int64_t k = 0; k < constant_int(size); ++k) elements.push_back(element(builder_.integer(k)));
    return builder_.pack(Scalar::Real, std::move(elements));
  }

  Value* product(Value* a, Value* b) {
    if (a->rank() == 2)
      return pack_along(a->shape[0], [&](Value* i) { return product(builder_.index(a, i), b); });
    if (b->rank() == 2) return pack_along(b->shape[1], [&](Value* j) { return dot(a, b, j); });
    return dot(a, b, nullptr);
  }

  // The sum over k of a[k] * b[k], or of a[k] * b[k, column].
  Value* dot(Value* a, Value* b, Value* column) {
    Value* sum = builder_.real(0);
    for (std::int64_t k = 0; k < constant_int(a->shape[0]); ++k) {
      Value* factor = builder_.index(b, builder_.integer(k));
      if (column != nullptr) factor = builder_.index(factor, column);
      sum = builder_.apply(Code::Fma, {builder_.index(a, builder_.integer(k)), factor, sum});
    }
    return sum;
  }
};

}  // namespace

void unroll(Module& module) { rebuild<Unroller>(module); }

Block* unroll_function(Builder& builder, const Block& function) {
  return rebuild_function<Unroller>(builder, function);
}

}  // namespace bnm::passes
