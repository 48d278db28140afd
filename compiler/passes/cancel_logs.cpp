#include "compiler/passes/cancel_logs.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "compiler/passes/rebuild.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

class LogCanceller : public Rewriter {
 public:
  using Rewriter::Rewriter;

  void rewrite(const Op& op) override {
    if (op.code == Loop && op.loop.carries == 0) return rewrite_map(op);
    const Values in = (*this)[op.operands];
    if (const Known* known = op.code == Log ? find(in[0]) : nullptr) return bind(op.result(), known->value);
    if (const Known* known = op.code == Subtract && is_one(in[0]) ? find(in[1], complements_) : nullptr)
      return bind(op.result(), known->value);
    Rewriter::rewrite(op);
    if (op.results.size() != 1 || op.result()->scalar != Scalar::Real) return;
    Value* result = (*this)[op.result()];
    if (op.code == Index || op.code == Reshape) return follow_view(op.code, in, result);
    if (const Known known = log_of(op.code, in); known.value != nullptr) logs_.emplace(result, known);
    if (const Known* odds =
            op.code == Add && (is_one(in[0]) || is_one(in[1])) ? find(in[is_one(in[0]) ? 1 : 0]) : nullptr;
        odds != nullptr && odds->is_positive) {
      logs_less_one_.emplace(result, *odds);
    }
    if (Value* complement = complement_of(result)) complements_.emplace(result, Known{complement});
  }

 private:
  struct Known {
    Value* value = nullptr;
    bool is_positive = true;  // Of what has this log. A product with anything else may not be.
  };
  using Table = std::unordered_map<const Value*, Known>;  // By new value.

  static bool is_one(const Value* value) { return constant_real(value) == 1.0; }

  [[nodiscard]] const Known* find(const Value* value, const Table& table) const {
    const auto found = table.find(value);
    return found != table.end() && found->second.value->block->encloses(builder_.block()) ? &found->second
                                                                                          : nullptr;
  }
  [[nodiscard]] const Known* find(const Value* value) const { return find(value, logs_); }

  std::array<Table*, 3> tables() { return {&logs_, &logs_less_one_, &complements_}; }

  void follow_view(Code code, const Values& in, const Value* view) {
    for (Table* table : tables()) {
      const Known* whole = find(in[0], *table);
      if (whole == nullptr) continue;
      Value* part = code == Index ? builder_.index(whole->value, in[1])
                                  : builder_.reshape(whole->value, {in.begin() + 1, in.end()});
      const bool is_new = table->emplace(view, Known{part, whole->is_positive}).second;
      if (!is_new || table != &complements_) continue;  // Two values may be each other's complement.
      Values of_complement = in;
      of_complement[0] = whole->value;
      follow_view(code, of_complement, part);
    }
  }

  // 1 - p, if p is a logistic function or erfc(x) / 2.
  Value* complement_of(const Value* p) {
    if (!p->is(Multiply) && !p->is(Divide)) return nullptr;
    Value* top = p->op->operands[0];
    Value* other = p->op->operands[1];
    const auto of_negative = [&](Code code, Value* x) {
      return builder_.apply(code, {builder_.apply(Negate, {x})});
    };
    if (p->is(Multiply)) {
      return top->is(Erfc) && constant_real(other) == 0.5
                 ? builder_.apply(Multiply, {of_negative(Erfc, top->op->operands[0]), other})
                 : nullptr;
    }
    const Known* log_odds = find(other, logs_less_one_);
    if (log_odds == nullptr) return nullptr;
    Value* one = builder_.real(1);
    if (is_one(top))
      return builder_.apply(Divide, {one, builder_.apply(Add, {of_negative(Exp, log_odds->value), one})});
    const Value* odds = other->is(Add) ? other->op->operands[0] : nullptr;
    if (top == odds) return builder_.apply(Divide, {one, other});
    if (!top->is(Select) || top->op->operands[1] != odds || !is_one(top->op->operands[2])) return nullptr;
    return with_log(Divide, {with_log(Select, {top->op->operands[0], one, top->op->operands[1]}), other});
  }

  Value* with_log(Code code, const Values& in) {
    Value* made = builder_.apply(code, in);
    if (const Known known = log_of(code, in); known.value != nullptr) logs_.emplace(made, known);
    return made;
  }

  [[nodiscard]] bool is_positive(const Value* value) const {
    return find(value) != nullptr ? find(value)->is_positive : constant_real(value) > 0.0;
  }

  Known log_of(Code code, const Values& in) {
    if (code == Exp) return {in[0]};
    if (std::ranges::none_of(in, [&](const Value* operand) { return find(operand) != nullptr; })) return {};
    switch (code) {
      case Multiply:
      case Divide: {
        if (!is_positive(in[0]) && !is_positive(in[1])) return {};
        Value* first = log(in[0]);
        return {builder_.apply(code == Multiply ? Add : Subtract, {first, log(in[1])}),
                is_positive(in[0]) && is_positive(in[1])};
      }
      case Select: {
        const auto is_free = [&](const Value* side) { return side->is(Constant) || find(side) != nullptr; };
        if (!is_free(in[1]) || !is_free(in[2])) return {};
        Value* first = log(in[1]);
        return {builder_.apply(Select, {in[0], first, log(in[2])}), is_positive(in[1]) && is_positive(in[2])};
      }
      default:
        return {};
    }
  }

  Value* log(Value* value) {
    return find(value) != nullptr ? find(value)->value : builder_.apply(Log, {value});
  }

  // It also collects what is known of each row.
  void rewrite_map(const Op& op) {
    Block* body = builder_.open_body((*this)[op.operands.front()], {});
    LoopYields yields;
    std::vector<std::tuple<Table*, int, std::ptrdiff_t, bool>> added;
    {
      const Builder::Inside inside(builder_, body);
      yields = split(op.loop, splice(*op.blocks.front(), body->parameters));
      for (int k = 0; k < std::ssize(yields.collects); ++k) {  // Also those that this adds.
        for (Table* table : tables()) {
          const Known* known = find(yields.collects[k], *table);
          if (known == nullptr) continue;
          // Each is collected once, since what is known can lead in a circle.
          const auto column = std::ranges::find(yields.collects, known->value) - yields.collects.begin();
          if (column == std::ssize(yields.collects)) yields.collects.push_back(known->value);
          added.emplace_back(table, k, column, known->is_positive);
        }
      }
    }
    builder_.site = op.site;
    Values results = builder_.loop(body, {}, yields, op.loop);
    for (const auto& [table, k, column, positive] : added)
      table->emplace(results[k], Known{results[column], positive});
    results.erase(results.begin() + op.loop.collects, results.begin() + std::ssize(yields.collects));
    bind(op.results, results);
  }

  Table logs_;
  Table logs_less_one_;  // log(x - 1)
  Table complements_;
};

}  // namespace

Block* cancel_logs(Builder& builder, const Block& function) {
  return rebuild_function<LogCanceller>(builder, function);
}

}  // namespace bnm::passes
