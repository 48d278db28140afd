#include "compiler/dynamics/relax.h"

#include <algorithm>

#include "compiler/ir/rewriter.h"
#include "compiler/passes/fuse.h"
#include "compiler/passes/prune.h"
#include "compiler/support/saved.h"

namespace bnm::dynamics {
namespace {

using ir::Code;

bool is_zero(const ir::Value* value) { return ir::constant_real(value) == 0.0; }

class Relaxer : public ir::Rewriter {
 public:
  Relaxer(ir::Builder& builder, const ir::Block& function)
      : Rewriter(builder), changes_(function, nullptr, function.parameters) {}

  void rewrite(const ir::Op& op) override {
    if (op.code == Code::Fma && varies(op.result())) {
      const ir::Values in = (*this)[op.operands];
      return bind(op.result(), multiply_add(in[0], in[1], in[2]));
    }
    const bool is_arithmetic =
        ir::is_scalar(op.code) && op.result()->scalar == ir::Scalar::Real && op.operands.size() == 2;
    ir::Value* simpler = is_arithmetic && varies(op.result()) ? relaxed(op) : nullptr;
    simpler != nullptr ? bind(op.result(), simpler) : Rewriter::rewrite(op);
  }

 private:
  [[nodiscard]] bool varies(const ir::Value* old) const { return changes_.of(old).order != Order::Constant; }

  ir::Value* negated(ir::Value* value) { return builder_.apply(Code::Negate, {value}); }

  // Whether it is the same in every turn of the loop being written.
  [[nodiscard]] bool is_shared(const ir::Value* value) const {
    return builder_.block()->role == ir::Block::Role::Body && value->block != builder_.block();
  }

  // factor * term + rest, with the shared factors multiplied once: x + dt * (-x / tau) is x * (1 - dt / tau).
  // `rest` may be null.
  ir::Value* multiply_add(ir::Value* factor, ir::Value* term, ir::Value* rest) {
    if (!is_shared(factor)) std::swap(factor, term);
    if (is_shared(factor) && !is_shared(term)) {
      const ir::Values in = term->op != nullptr ? term->op->operands : ir::Values{};
      if (term == rest)
        return multiply_add(builder_.apply(Code::Add, {factor, builder_.real(1)}), term, nullptr);
      if (term->is(Code::Negate)) return multiply_add(negated(factor), in[0], rest);
      if (term->is(Code::Select) && is_zero(in[1]))
        return builder_.apply(Code::Select,
                              {in[0], rest != nullptr ? rest : in[1], multiply_add(factor, in[2], rest)});
      if (term->is(Code::Multiply) && (is_shared(in[0]) || is_shared(in[1]))) {
        const int shared = is_shared(in[0]) ? 0 : 1;
        return multiply_add(builder_.apply(Code::Multiply, {factor, in[shared]}), in[1 - shared], rest);
      }
    }
    if (rest == nullptr) return builder_.apply(Code::Multiply, {factor, term});
    return builder_.apply(Code::Fma, {factor, term, rest});
  }

  ir::Value* relaxed(const ir::Op& op) {
    ir::Value* a = (*this)[op.operands[0]];
    ir::Value* b = (*this)[op.operands[1]];
    if (op.code == Code::Multiply)
      return is_zero(a) || is_zero(b) ? builder_.real(0) : multiply_add(a, b, nullptr);
    if (op.code == Code::Divide) {
      if (is_zero(a)) return a;
      if (varies(op.operands[1])) return nullptr;
      return builder_.apply(Code::Multiply, {a, builder_.apply(Code::Divide, {builder_.real(1), b})});
    }
    if (op.code != Code::Add && op.code != Code::Subtract) return nullptr;
    const auto with_sign = [&](ir::Value* value) {
      return op.code == Code::Subtract ? negated(value) : value;
    };
    if (is_zero(a)) return with_sign(b);
    if (is_zero(b)) return a;
    if (b->is(Code::Multiply) && varies(op.operands[1]))
      return builder_.apply(Code::Fma, {with_sign(b->op->operands[0]), b->op->operands[1], a});
    if (a->is(Code::Multiply) && varies(op.operands[0]))
      return builder_.apply(Code::Fma, {a->op->operands[0], a->op->operands[1], with_sign(b)});
    return nullptr;
  }

  Linearity changes_;
};

// Whether the loop is one by which a method adds a slope, or by which a held state loses its slope.
bool only_moves_states(const ir::Op& loop) {
  const auto is_move = [](const ir::Op* op) {
    return op->code == Code::Index || op->code == Code::Fma || op->code == Code::Multiply ||
           op->code == Code::Less || op->code == Code::Select;
  };
  return loop.loop.carries == 0 && !loop.blocks.front()->ops.empty() &&
         std::ranges::all_of(loop.blocks.front()->ops, is_move);
}

}  // namespace

ir::Values splice_relaxed(ir::Builder& builder, const ir::Block& function, const ir::Values& arguments) {
  const Saved site(builder.site);
  return Relaxer(builder, function).splice(function, arguments);
}

ir::Values relaxed_step(ir::Builder& builder, const ir::Values& states,
                        const std::function<ir::Values(const ir::Values&)>& step) {
  ir::Block* function = builder.open(ir::Block::Role::Function, states);
  {
    const ir::Builder::Inside inside(builder, function);
    function->yields = step(function->parameters);
  }
  passes::prune_block(builder.module(), *function);
  passes::fuse_around(builder.module(), *function, only_moves_states);
  return splice_relaxed(builder, *function, states);
}

}  // namespace bnm::dynamics
