#include "compiler/passes/cancel_logs.h"

#include <algorithm>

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
    if (op.code == Log) {
      if (const Known* known = find((*this)[op.operands.front()])) return bind(op.result(), known->log);
    }
    Rewriter::rewrite(op);
    if (op.results.size() != 1 || op.result()->scalar != Scalar::Real) return;
    if (const Known known = log_of(op.code, (*this)[op.operands]); known.log != nullptr)
      logs_.emplace((*this)[op.result()], known);
  }

 private:
  struct Known {
    Value* log = nullptr;
    bool is_positive = true;  // A product with anything else may not be.
  };

  [[nodiscard]] const Known* find(const Value* value) const {
    const auto found = logs_.find(value);
    return found != logs_.end() && found->second.log->block->encloses(builder_.block()) ? &found->second
                                                                                        : nullptr;
  }

  Known log_of(Code code, const Values& in) {
    if (code == Exp) return {in[0]};
    if (std::ranges::none_of(in, [&](const Value* operand) { return find(operand) != nullptr; })) return {};
    switch (code) {
      case Index:
        return {builder_.index(find(in[0])->log, in[1]), find(in[0])->is_positive};
      case Reshape:
        return {builder_.reshape(find(in[0])->log, {in.begin() + 1, in.end()}), find(in[0])->is_positive};
      case Multiply:
      case Divide: {
        const auto is_positive = [&](const Value* factor) {
          return find(factor) != nullptr ? find(factor)->is_positive : constant_real(factor) > 0.0;
        };
        if (!is_positive(in[0]) && !is_positive(in[1])) return {};
        Value* first = log(in[0]);
        return {builder_.apply(code == Multiply ? Add : Subtract, {first, log(in[1])}),
                is_positive(in[0]) && is_positive(in[1])};
      }
      case Select: {
        if (!in[1]->is(Constant) && !in[2]->is(Constant)) return {};
        Value* first = log(in[1]);
        return {builder_.apply(Select, {in[0], first, log(in[2])}), false};
      }
      default:
        return {};
    }
  }

  Value* log(Value* value) {
    return find(value) != nullptr ? find(value)->log : builder_.apply(Log, {value});
  }

  // It also collects each log that is known.
  void rewrite_map(const Op& op) {
    Block* body = builder_.open_body((*this)[op.operands.front()], {});
    LoopYields yields;
    std::vector<std::pair<int, bool>> logged;
    {
      const Builder::Inside inside(builder_, body);
      yields = split(op.loop, splice(*op.blocks.front(), body->parameters));
      for (int k = 0; k < op.loop.collects; ++k) {
        const Known* known = find(yields.collects[k]);
        if (known == nullptr) continue;
        logged.emplace_back(k, known->is_positive);
        yields.collects.push_back(known->log);
      }
    }
    builder_.site = op.site;
    Values results = builder_.loop(body, {}, yields, op.loop);
    const auto extra = results.begin() + op.loop.collects;
    for (std::ptrdiff_t k = 0; k < std::ssize(logged); ++k)
      logs_.emplace(results[logged[k].first], Known{extra[k], logged[k].second});
    results.erase(extra, extra + std::ssize(logged));
    bind(op.results, results);
  }

  std::unordered_map<const Value*, Known> logs_;  // Of new values.
};

}  // namespace

Block* cancel_logs(Builder& builder, const Block& function) {
  return rebuild_function<LogCanceller>(builder, function);
}

}  // namespace bnm::passes
