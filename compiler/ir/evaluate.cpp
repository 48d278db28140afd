#include "compiler/ir/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/support/hash.h"
#include "compiler/support/normal_table.h"

namespace bnm::ir {
namespace {

using enum Code;
using Int = std::int64_t;

// Gives whether the result wrapped.
bool arithmetic(Code code, Int a, Int b, Int& result) {
  if (code == Add) return __builtin_add_overflow(a, b, &result);
  return code == Subtract ? __builtin_sub_overflow(a, b, &result) : __builtin_mul_overflow(a, b, &result);
}

Int wrapping(Code code, Int a, Int b) {
  Int result = 0;
  arithmetic(code, a, b, result);
  return result;
}

Int floor_divide(Int a, Int b) {
  if (b == 0 || b == -1) return wrapping(Multiply, a, b);
  return (a / b) - Int{a % b != 0 && (a < 0) != (b < 0)};
}

double to_uniform(std::uint64_t bits) { return (static_cast<double>(bits >> 12U) + 0.5) * 0x1p-52; }

// Nothing if the operation is no comparison.
template <class Number>
std::optional<Int> compare(Code code, Number a, Number b) {
  switch (code) {
    case Equal:
      return Int{a == b};
    case NotEqual:
      return Int{a != b};
    case Less:
      return Int{a < b};
    case LessEqual:
      return Int{a <= b};
    default:
      return std::nullopt;
  }
}

Int evaluate_ints(Code code, Int a, Int b) {
  if (const std::optional<Int> truth = compare(code, a, b)) return *truth;
  Int ignored = 0;
  switch (code) {
    case Add:
    case Subtract:
    case Multiply:
      return wrapping(code, a, b);
    case AddOverflows:
    case SubtractOverflows:
    case MultiplyOverflows:
      return Int{arithmetic(tested_arithmetic(code), a, b, ignored)};
    case Negate:
      return wrapping(Subtract, 0, a);
    case Abs:
      return a < 0 ? wrapping(Subtract, 0, a) : a;
    case Min:
      return std::min(a, b);
    case Max:
      return std::max(a, b);
    case FloorDivide:
      return floor_divide(a, b);
    case Modulo:
      return b == 0 ? 0 : wrapping(Subtract, a, wrapping(Multiply, floor_divide(a, b), b));

    case And:
      return a & b;
    case Or:
      return a | b;
    case Not:
      return a ^ 1;
    case Xor:
      return a ^ b;
    case Mix:
      return static_cast<Int>(mix(a, b));
    case ToInt:
      return a;
    case ToReal:
      return std::bit_cast<Int>(static_cast<double>(a));
    case ToNormal:
      return std::bit_cast<Int>(normal_magnitude(to_uniform(a)) * (a % 2 == 0 ? 1 : -1));
    case ToUniform:
      return std::bit_cast<Int>(to_uniform(a));
    default:
      throw InternalError("not an operation on ints");
  }
}

double evaluate_reals(Code code, double a, double b, double c) {
  int sign = 0;
  switch (code) {
    case Add:
      return a + b;
    case Subtract:
      return a - b;
    case Multiply:
      return a * b;
    case Divide:
      return a / b;
    case Fma:
      return std::fma(a, b, c);
    case Negate:
      return -a;
    case Abs:
      return std::abs(a);
    case Min:
      return a < b || std::isnan(a) ? a : b;
    case Max:
      return a > b || std::isnan(a) ? a : b;
    case Floor:
      return std::floor(a);
    case Ceil:
      return std::ceil(a);
    case Round:
      return std::nearbyint(a);
    case Sqrt:
      return std::sqrt(a);
    case Exp:
      return std::exp(a);
    case Log:
      return std::log(a);
    case Pow:
      return std::pow(a, b);
    case Expm1:
      return std::expm1(a);
    case Log1p:
      return std::log1p(a);
    case Sin:
      return std::sin(a);
    case Cos:
      return std::cos(a);
    case Tan:
      return std::tan(a);
    case Asin:
      return std::asin(a);
    case Acos:
      return std::acos(a);
    case Atan:
      return std::atan(a);
    case Atan2:
      return std::atan2(a, b);
    case Sinh:
      return std::sinh(a);
    case Cosh:
      return std::cosh(a);
    case Tanh:
      return std::tanh(a);
    case Erf:
      return std::erf(a);
    case Erfc:
      return std::erfc(a);
    case Lgamma:
      return lgamma_r(a, &sign);
    default:
      throw InternalError("not an operation on reals");
  }
}

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace

Code tested_arithmetic(Code test) {
  if (test == AddOverflows) return Add;
  return test == SubtractOverflows ? Subtract : Multiply;
}

Scalar result_type(Code code, const Values& operands) {
  switch (code) {
    case AddOverflows:
    case SubtractOverflows:
    case MultiplyOverflows:
    case Equal:
    case NotEqual:
    case Less:
    case LessEqual:
      return Scalar::Bool;
    case ToReal:
    case ToNormal:
    case ToUniform:
      return Scalar::Real;
    case ToInt:
      return Scalar::Int;
    default:
      return operands.back()->scalar;
  }
}

std::int64_t evaluate(Code code, const Values& operands) {
  std::array<Int, 3> bits{};
  std::ranges::transform(operands, bits.begin(), [](const Value* operand) { return operand->op->bits; });
  if (code == Select) return bits[0] != 0 ? bits[1] : bits[2];
  if (operands[0]->scalar != Scalar::Real) return evaluate_ints(code, bits[0], bits[1]);
  const auto [a, b, c] = std::bit_cast<std::array<double, 3>>(bits);
  if (const std::optional<Int> truth = compare(code, a, b)) return *truth;
  if (code == ToInt) return std::abs(a) < 0x1p62 ? static_cast<Int>(a) : 0;
  return std::bit_cast<Int>(evaluate_reals(code, a, b, c));
}

std::optional<Range> exact_range(Code code, Range a, Range b) {
  std::optional<Range> range;
  for (const Int x : {a.low, a.high}) {
    for (const Int y : {b.low, b.high}) {
      Int corner = 0;
      if (arithmetic(code, x, y, corner)) return std::nullopt;
      range = hull(range.value_or(Range{corner, corner}), {corner, corner});
    }
  }
  return range;
}

Range result_range(Code code, const Values& operands) {
  const Range a = operands.front()->range;
  const Range b = operands.back()->range;
  const std::optional<Range> negated = exact_range(Subtract, {0, 0}, a);
  switch (code) {
    case Add:
    case Subtract:
    case Multiply:
      return exact_range(code, a, b).value_or(Range{});
    case Negate:
      return negated.value_or(Range{});
    case Abs:
      return negated ? Range{0, hull(a, *negated).high} : Range{};
    case Min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Select:
      return hull(operands[1]->range, b);
    case FloorDivide:
      if (b.low == b.high && b.low > 0) return {floor_divide(a.low, b.low), floor_divide(a.high, b.low)};
      return b.low >= 0 ? hull(a, {0, 0}) : Range{};
    case Modulo:
      return b.low >= 0 && b.high > 0 ? Range{0, b.high - 1} : Range{};
    case ToInt:
      return operands[0]->scalar == Scalar::Bool ? Range{0, 1} : Range{1 - kUnbounded, kUnbounded - 1};
    default:
      return {};
  }
}

}  // namespace bnm::ir
