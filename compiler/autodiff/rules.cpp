#include "compiler/autodiff/rules.h"

#include <numbers>

namespace bnm::autodiff {

using namespace ir;
using enum Code;

namespace {

// A real in the making, so that the rules read as formulas.
struct Term {
  Builder* builder;
  Value* value;

  [[nodiscard]] Term number(double constant) const { return {builder, builder->real(constant)}; }
};

template <typename... Terms>
Term apply(Code code, Term first, Terms... rest) {
  return {first.builder, first.builder->apply(code, {first.value, rest.value...})};
}

Term operator+(Term a, Term b) { return apply(Add, a, b); }
Term operator-(Term a, Term b) { return apply(Subtract, a, b); }
Term operator*(Term a, Term b) { return apply(Multiply, a, b); }
Term operator/(Term a, Term b) { return apply(Divide, a, b); }
Term operator-(Term a) { return apply(Negate, a); }

// `product`, with 0 for the NaN of 0 * inf. Testing the factor alone would lose the product's own derivative
// wherever the factor passes through zero.
Term zero_wins(Term factor, Term product) {
  const Term zero = factor.number(0);
  return apply(Select, apply(And, apply(Equal, factor, zero), apply(NotEqual, product, product)), zero,
               product);
}

// The derivatives that can be infinite or overflow. The operands are x and y.
Term unbounded_slope(Code code, Term x, Term y, Term result, int k) {
  const Term one = x.number(1);
  switch (code) {
    case Sqrt:
      return x.number(0.5) / result;
    case Exp:
      return result;
    case Expm1:
      return apply(Exp, x);
    case Pow:
      return k == 0 ? zero_wins(y, y * apply(Pow, x, y - one)) : zero_wins(result, result * apply(Log, x));
    case Tan:
      return one + (result * result);
    case Asin:
      return one / apply(Sqrt, (one - x) * (one + x));
    case Acos:
      return -one / apply(Sqrt, (one - x) * (one + x));
    case Atan2:
      return (k == 0 ? y : -x) / ((x * x) + (y * y));
    case Sinh:
      return apply(Cosh, x);
    case Cosh:
      return apply(Sinh, x);
    default:
      throw InternalError("an operation has no derivative");
  }
}

Term chain(Code code, const std::vector<Term>& in, Term result, int k, Term seed) {
  const Term x = in.front();
  const Term y = in.back();
  const Term zero = x.number(0);
  const Term one = x.number(1);
  const auto where = [&](Term condition, bool holds) {
    return holds ? apply(Select, condition, seed, zero) : apply(Select, condition, zero, seed);
  };
  switch (code) {
    case Add:
      return seed;
    case Subtract:
      return k == 0 ? seed : -seed;
    case Negate:
      return -seed;
    case Multiply:
    case Fma:
      return k == 2 ? seed : seed * in[1 - k];
    case Divide:
      return zero_wins(seed, (k == 0 ? seed : -(seed * result)) / y);
    // At a tie these three take x to be the larger, so that max(x, 0) - min(x, 0) has the slope of abs(x).
    case Abs:
      return apply(Select, apply(Less, x, zero), -seed, seed);
    case Min:
      return where(apply(Less, x, y), k == 0);
    case Max:
      return where(apply(Less, x, y), k == 1);
    case Select:
      return where(x, k == 1);
    case Log:
      return zero_wins(seed, seed / x);
    case Log1p:
      return zero_wins(seed, seed / (one + x));
    case Sin:
      return seed * apply(Cos, x);
    case Cos:
      return -(seed * apply(Sin, x));
    case Atan:
      return seed / (one + (x * x));
    case Tanh:
      return seed * ((one - result) * (one + result));
    case Erf:
    case Erfc:
      return seed * (x.number((code == Erf ? 2 : -2) * std::numbers::inv_sqrtpi) * apply(Exp, -(x * x)));
    default:
      return zero_wins(seed, seed * unbounded_slope(code, x, y, result, k));
  }
}

}  // namespace

bool is_differentiable(Code code, int k) {
  return code != Floor && code != Ceil && code != Round && (code != Select || k > 0);
}

Value* chain(Builder& builder, Code code, const Values& operands, Value* result, int k, Value* seed) {
  std::vector<Term> terms;
  for (Value* operand : operands) terms.push_back({&builder, operand});
  return chain(code, terms, {&builder, result}, k, {&builder, seed}).value;
}

}  // namespace bnm::autodiff
