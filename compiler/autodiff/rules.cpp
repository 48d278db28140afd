#include "compiler/autodiff/rules.h"

#include <cmath>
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

Term zero_wins(Term factor, Term product, Mode mode = Mode::Forward) {
  return {factor.builder, unless_zero(*factor.builder, {factor.value}, product.value, mode)};
}

// d(result) / d(operand k). The operands are x and y.
Term slope(Code code, Term x, Term y, Term result, int k) {
  const Term one = x.number(1);
  switch (code) {
    case Multiply:
    case Fma:
      return k == 0 ? y : x;
    case Log:
      return one / x;
    case Log1p:
      return one / (one + x);
    case Sqrt:
      return x.number(0.5) / result;
    case Exp:
      return result;
    case Expm1:
      return apply(Exp, x);
    case Pow:
      return k == 0 ? zero_wins(y, y * apply(Pow, x, y - one)) : zero_wins(result, result * apply(Log, x));
    case Sin:
      return apply(Cos, x);
    case Cos:
      return -apply(Sin, x);
    case Tan:
      return one + (result * result);
    case Asin:
      return one / apply(Sqrt, (one - x) * (one + x));
    case Acos:
      return -one / apply(Sqrt, (one - x) * (one + x));
    case Atan:
      return one / (one + (x * x));
    case Atan2: {  // Scaled, so that the squares stay in range.
      const Term size = apply(Abs, x) + apply(Abs, y);
      const Term scale = apply(Select, apply(Less, size, x.number(0x1p-500)), x.number(0x1p600),
                               apply(Select, apply(Less, x.number(0x1p500), size), x.number(0x1p-600), one));
      const Term a = x * scale, b = y * scale;
      return (k == 0 ? b : -a) / ((a * a) + (b * b)) * scale;
    }
    case Sinh:
      return apply(Cosh, x);
    case Cosh:
      return apply(Sinh, x);
    case Tanh: {  // (1 + t)^2 exp(-2 |x|) with t = |result|, since 1 - t^2 has no digits left in the tails.
      const Term sum = one + apply(Select, apply(Less, x, x.number(0)), -result, result);
      return sum * sum * apply(Exp, x.number(-2) * apply(Abs, x));
    }
    case Erf:
    case Erfc:
      return x.number((code == Erf ? 2 : -2) * std::numbers::inv_sqrtpi) * apply(Exp, -(x * x));
    default:
      throw InternalError("an operation has no derivative");
  }
}

// Whether the slope is finite wherever the result is.
bool has_finite_slope(Code code) {
  return code == Multiply || code == Fma || code == Sin || code == Cos || code == Atan || code == Tanh ||
         code == Erf || code == Erfc;
}

bool levels_off(Code code) {
  return code == Exp || code == Expm1 || code == Atan || code == Tanh || code == Erf || code == Erfc;
}

// If `choice` is what unless_zero made of a product, the test that its seeds are zero. Otherwise null.
Value* seeds_are_zero(const Value* choice) {
  if (!choice->is(Select) || !choice->op->operands[0]->is(And)) return nullptr;
  const Values& tests = choice->op->operands[0]->op->operands;
  const Values product_twice(2, choice->op->operands[2]);
  for (const int k : {0, 1}) {
    if (tests[k]->is(NotEqual) && tests[k]->op->operands == product_twice) return tests[1 - k];
  }
  return nullptr;
}

Term chain(Code code, const std::vector<Term>& in, Term result, int k, Term seed, Mode mode) {
  const Term x = in.front();
  const Term y = in.size() > 1 ? in[1] : x;
  const Term zero = x.number(0);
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
    // The reciprocal serves both operands, and leaves any loop that the divisor does not depend on.
    case Divide: {
      const Term scaled = seed * (x.number(1) / y);
      return zero_wins(seed, k == 0 ? scaled : -(scaled * result), mode);
    }
    // At a tie these three take x to be the larger, so that max(x, 0) - min(x, 0) has the slope of abs(x).
    case Abs:
      return apply(Select, apply(Less, x, zero), -seed, seed);
    case Min:
      return where(apply(Less, x, y), k == 0);
    case Max:
      return where(apply(Less, x, y), k == 1);
    case Select:
      // A zero seed of an earlier derivative also wins over an infinite change in what it multiplies.
      if (Value* is_zero = k == 2 && mode == Mode::Forward ? seeds_are_zero(result.value) : nullptr)
        return where(apply(Or, x, apply(And, Term{x.builder, is_zero}, apply(NotEqual, seed, seed))), false);
      return where(x, k == 1);
    default:
      break;
  }
  if (code == Fma && k == 2) return seed;
  const Term factor = slope(code, x, y, result, k);
  // Where a function has levelled off, even an infinite change does nothing, as in ndtr(inf / sd).
  if (mode == Mode::Forward && levels_off(code)) {
    const Term product = zero_wins(factor, seed * factor);
    return has_finite_slope(code) ? product : zero_wins(seed, product);
  }
  const bool is_safe = std::isfinite(constant_real(factor.value).value_or(NAN)) ||
                       (mode == Mode::Forward && has_finite_slope(code));
  return is_safe ? seed * factor : zero_wins(seed, seed * factor, mode);
}

}  // namespace

// Testing the seeds alone loses the product's own derivative wherever they pass through zero. So unless that
// is never taken, only the NaN of 0 * inf or 0 * NaN is replaced.
Value* unless_zero(Builder& builder, const Values& seeds, Value* product, Mode mode) {
  Value* zero = builder.real(0);
  Value* is_zero = builder.boolean(true);
  for (Value* seed : seeds) is_zero = builder.apply(And, {is_zero, builder.apply(Equal, {seed, zero})});
  if (mode != Mode::FinalReverse)
    is_zero = builder.apply(And, {is_zero, builder.apply(NotEqual, {product, product})});
  return builder.apply(Select, {is_zero, zero, product});
}

bool is_differentiable(Code code, int k) {
  return code != Floor && code != Ceil && code != Round && (code != Select || k > 0);
}

Value* chain(Builder& builder, Code code, const Values& operands, Value* result, int k, Value* seed,
             Mode mode) {
  std::vector<Term> terms;
  for (Value* operand : operands) terms.push_back({&builder, operand});
  return chain(code, terms, {&builder, result}, k, {&builder, seed}, mode).value;
}

}  // namespace bnm::autodiff
