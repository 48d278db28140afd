#include "compiler/codegen/elementary.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "compiler/codegen/maths.h"

namespace bnm::codegen {
namespace {

using llvm::Value;

// Chebyshev fits, with the highest power first.
// (exp(r) - 1 - r) / r^2, for |r| < log(2) / 32 and for |r| < log(2) / 2
constexpr std::array kExpNarrow{0x1.6c17bbd1f560ap-10, 0x1.11120b77051e7p-7, 0x1.55555555190f9p-5,
                                0x1.55555554dcc9bp-3, 0x1p-1};
constexpr std::array kExpWide{0x1.af390ba7e6f47p-26, 0x1.2891d4ffbb0f9p-22, 0x1.71de0d85293b8p-19,
                              0x1.a019b8ca26fcfp-16, 0x1.a01a01a7cebcdp-13, 0x1.6c16c1789d1d7p-10,
                              0x1.11111111109a6p-7,  0x1.5555555553d37p-5,  0x1.5555555555556p-3,
                              0x1.0000000000001p-1};
// (2 atanh(s) / s - 2) / s^2 in powers of s^2, for |s| < 3 - 2 sqrt(2)
constexpr std::array kLog{0x1.2b5f68a50d903p-3, 0x1.39fdcceb4bb45p-3, 0x1.7462b91b8df65p-3,
                          0x1.c71c62d5e53e0p-3, 0x1.2492492dfd86cp-2, 0x1.9999999995273p-2,
                          0x1.5555555555558p-1};
// (sin(r) / r - 1) / r^2 and (cos(r) - 1) / r^2 in powers of r^2, for |r| < pi / 4
constexpr std::array kSin{0x1.5e0a4fc16be59p-33,  -0x1.ae6008d114485p-26, 0x1.71de37946ed6dp-19,
                          -0x1.a01a019e820aep-13, 0x1.1111111110babp-7,   -0x1.5555555555555p-3};
constexpr std::array kCos{-0x1.907cd8ff5ede7p-37,
                          0x1.1eeb67d026ec6p-29,
                          -0x1.27e4fa16cc2d1p-22,
                          0x1.a01a019f4ddfdp-16,
                          -0x1.6c16c16c16963p-10,
                          0x1.5555555555555p-5,
                          -0.5};
// (exp(-x^2) / erfc(x) - 1) / x in powers of (x - kErfcCentre) / (x + kErfcCentre), for 0 < x < kErfcEnd
constexpr double kErfcCentre = 2.5, kErfcEnd = 28;
constexpr std::array kErfc{
    0x1.41a700bbbcb08p-28,  0x1.c4b50400ad217p-26, -0x1.4453ad185e693p-28, -0x1.c65ce08cee391p-23,
    -0x1.76b62da0517b1p-24, 0x1.14454dfb2acfbp-20, 0x1.35047d5d97107p-21,  -0x1.165fbbec652ecp-18,
    -0x1.4fb522293ac75p-19, 0x1.ffc08331ea7c6p-17, 0x1.362b4b2336a4fp-17,  -0x1.bc5d9a2bee980p-15,
    -0x1.f284b4a2bc335p-16, 0x1.74af48e607cb5p-13, 0x1.499cf741729e7p-14,  -0x1.331eb800cc8c5p-11,
    -0x1.15697fe87754bp-13, 0x1.f689d881575e6p-10, -0x1.cedaba61c5e3dp-13, -0x1.99260907bc67ep-8,
    0x1.07df43a6d7ae8p-8,   0x1.494b9f562e2c6p-6,  -0x1.0c57494bbf8c2p-5,  -0x1.ff0a4664b98f5p-5,
    0x1.677d67d2ff280p-2,   0x1.7f5a94ff536a5p+0};

// Constants as sums. The first part of log(2) is short, so that its product with an exponent is exact.
constexpr std::array kLog2{0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
constexpr std::array kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

// Adding it rounds a number to a whole one, which then stands in the low bits of the sum.
constexpr double kShifter = 0x1.8p52;
constexpr double kUnshift = kShifter + kExponentBias;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Elementary {
 public:
  Elementary(Writer& writer, llvm::Type* reals)
      : w_(writer), reals_(reals), ints_(reals->getWithNewType(writer.getInt64Ty())) {}

  // exp(x) = 2^n exp(r), with x = n log(2) + r
  Value* exp(Value* x) {
    Value* is_zero = w_.CreateFCmpOLT(x, real(-750));
    // Underflowing on the way to zero would be slow.
    Value* result = w_.has_avx512() ? exp_by_table(x) : exp_by_bits(w_.CreateSelect(is_zero, real(0), x));
    return w_.CreateSelect(is_zero, real(0), result);
  }

  // exp(x) - 1 = 2^n (exp(r) - 1) + (2^n - 1). It is found halved, since 2^n may be too large.
  Value* expm1(Value* x) {
    Value* clamped = at_most(w_.CreateSelect(w_.CreateFCmpOGT(x, real(-40)), x, real(-40)), 710);
    Value* shifted = fma(clamped, real(std::numbers::log2e), real(kShifter - 1));
    Value* n = w_.CreateFSub(shifted, real(kShifter - 1));
    // r = head + tail, and the head is exact.
    Value* head = fma(n, real(-kLog2[0]), clamped);
    Value* tail = w_.CreateFMul(n, real(-kLog2[1]));
    Value* r = w_.CreateFAdd(head, tail);
    Value* rest = fma(w_.CreateFMul(r, r), polynomial(r, kExpWide), tail);
    Value* scale = power_of_two(bits(shifted));
    Value* half = fma(scale, rest, fma(scale, head, w_.CreateFSub(scale, real(0.5))));
    return unless_tiny(x, w_.CreateFAdd(half, half));
  }

  // tanh(x) = e / (e + 2), with e = exp(2 x) - 1
  Value* tanh(Value* x) {
    Value* size = at_most(abs(x), 20);  // The result is 1 either way.
    Value* e = expm1(w_.CreateFAdd(size, size));
    Value* result = w_.CreateFDiv(e, w_.CreateFAdd(e, real(2)));
    return w_.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, result, x);
  }

  // erfc(x) = exp(-x^2) / (1 + x q) for x >= 0, where q rises smoothly from 2 / sqrt(pi) to sqrt(pi)
  Value* erfc(Value* x) {
    Value* size = at_most(abs(x), kErfcEnd);  // The tail is zero either way.
    Value* q = polynomial(
        w_.CreateFDiv(w_.CreateFSub(size, real(kErfcCentre)), w_.CreateFAdd(size, real(kErfcCentre))), kErfc);
    // What rounding takes from the square goes into the divisor, as exp(lost) = 1 + lost.
    Value* square = w_.CreateFMul(size, size);
    Value* lost = fma(size, size, w_.CreateFNeg(square));
    Value* divisor = fma(size, q, fma(lost, fma(size, q, real(1)), real(1)));
    Value* tail = w_.CreateFDiv(exp(w_.CreateFNeg(square)), divisor);
    return w_.CreateSelect(w_.CreateFCmpOLT(x, real(0)), w_.CreateFSub(real(2), tail), tail);
  }

  // log(1 + x) = log(u) + lost / u, where u is 1 + x rounded
  Value* log1p(Value* x) {
    Value* u = w_.CreateFAdd(x, real(1));
    Value* lost = w_.CreateFSub(x, w_.CreateFSub(u, real(1)));
    return unless_tiny(x, log(u, false, w_.CreateFDiv(lost, u)));
  }

  // log(x) = n log(2) + log(1 + f), and log(1 + f) = 2 atanh(s) with s = f / (2 + f)
  // A small `correction` is added before the last roundings.
  Value* log(Value* x, bool is_ordinary, Value* correction = nullptr) {
    constexpr int kLift = 54;  // Makes a subnormal number normal.
    Value* is_tiny =
        is_ordinary ? w_.getFalse() : w_.CreateFCmpOLT(x, real(std::numeric_limits<double>::min()));
    Value* normal = w_.CreateSelect(is_tiny, w_.CreateFMul(x, real(std::ldexp(1, kLift))), x);
    const auto [n, f] = split(normal, w_.CreateSelect(is_tiny, real(kUnshift + kLift), real(kUnshift)));

    // 2 s = f - s f, which leaves the rounding of s to the smaller terms.
    Value* s = w_.CreateFDiv(f, w_.CreateFAdd(f, real(2)));
    Value* square = w_.CreateFMul(s, s);
    Value* least =
        correction == nullptr ? w_.CreateFMul(n, real(kLog2[1])) : fma(n, real(kLog2[1]), correction);
    Value* rest = fma(s, fma(square, polynomial(square, kLog), w_.CreateFNeg(f)), least);
    Value* result = fma(n, real(kLog2[0]), w_.CreateFAdd(f, rest));
    if (is_ordinary) return result;

    Value* edge = w_.CreateSelect(w_.CreateFCmpOEQ(x, real(0)), real(-kInfinity), real(std::nan("")));
    result = w_.CreateSelect(w_.CreateFCmpOGT(x, real(0)), result, edge);
    return w_.CreateSelect(w_.CreateFCmpOLT(x, real(kInfinity)), result, x);
  }

  // x^y = exp(y log(x)), with the product in two parts. It serves the fractional powers of a rate, which may
  // be zero, and the square. SLEEF has the rest, and keeps whole powers exact.
  Value* pow(Value* x, Value* y) {
    const auto [high, low] = long_log(x);
    Value* product = w_.CreateFMul(y, high);
    Value* usual = exp(product);
    usual = fma(usual, fma(y, low, fma(y, high, w_.CreateFNeg(product))), usual);
    Value* is_usual = w_.CreateAnd(
        {w_.CreateFCmpOGE(x, real(std::numeric_limits<double>::min())), w_.CreateFCmpOLT(x, real(kInfinity)),
         w_.CreateFCmpOLT(abs(product), real(700)), w_.CreateFCmpOLT(abs(y), real(8)),
         w_.CreateFCmpONE(y, w_.CreateUnaryIntrinsic(llvm::Intrinsic::rint, y))});
    Value* is_square = w_.CreateOr(w_.CreateFCmpOEQ(y, real(2)),  // Or else a zero, which is its own square.
                                   w_.CreateAnd(w_.CreateIsNull(bits(x)), w_.CreateFCmpOGT(y, real(0))));
    Value* result = w_.CreateSelect(is_square, w_.CreateFMul(x, x), usual);
    Value* is_other = w_.CreateNot(w_.CreateOr(is_usual, is_square));
    return w_.unless(w_.any(is_other), result, [&] {
      return w_.CreateSelect(is_other, call_sleef(w_, ir::Code::Pow, {x, y}), result);
    });
  }

  // With x = n pi / 2 + r, the result is the sine or the cosine of r, or the negative of one.
  Value* sin_or_cos(ir::Code code, Value* x) {
    Value* shifted = fma(x, real(2 / std::numbers::pi), real(kShifter));
    Value* r = reduce(x, w_.CreateFSub(shifted, real(kShifter)), kHalfPi);
    Value* square = w_.CreateFMul(r, r);
    Value* sine = fma(w_.CreateFMul(r, square), polynomial(square, kSin), r);
    Value* cosine = fma(square, polynomial(square, kCos), real(1));
    Value* quadrant = code == ir::Code::Sin ? bits(shifted) : w_.CreateAdd(bits(shifted), integer(1));
    Value* chosen = w_.CreateSelect(w_.CreateIsNull(w_.CreateAnd(quadrant, 1)), sine, cosine);
    Value* result = from_bits(w_.CreateXor(bits(chosen), w_.CreateShl(w_.CreateAnd(quadrant, 2), 62)));
    if (code == ir::Code::Sin) result = w_.CreateSelect(w_.CreateFCmpOEQ(x, real(0)), x, result);  // sin(-0)

    Value* is_far = w_.CreateFCmpOGT(abs(x), real(0x1p30));
    return w_.unless(w_.any(is_far), result,
                     [&] { return w_.CreateSelect(is_far, call_sleef(w_, code, {x}), result); });
  }

 private:
  Value* real(double value) { return llvm::ConstantFP::get(reals_, value); }
  Value* integer(std::uint64_t value) { return llvm::ConstantInt::get(ints_, value); }
  Value* bits(Value* x) { return w_.CreateBitCast(x, ints_); }
  Value* from_bits(Value* x) { return w_.CreateBitCast(x, reals_); }
  Value* fma(Value* a, Value* b, Value* c) { return multiply_add(w_, a, b, c); }
  Value* abs(Value* x) { return w_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }
  // A NaN stays as it is.
  Value* at_most(Value* x, double limit) {
    return w_.CreateSelect(w_.CreateFCmpOGT(x, real(limit)), real(limit), x);
  }
  // For a function that rounds to x near zero. A NaN, too, gives itself.
  Value* unless_tiny(Value* x, Value* result) {
    return w_.CreateSelect(w_.CreateFCmpOGT(abs(x), real(0x1p-54)), result, x);
  }

  // Only the low bits of `n` count.
  Value* power_of_two(Value* n) {
    return from_bits(w_.CreateShl(w_.CreateAdd(n, integer(kExponentBias)), kFractionBits));
  }

  // Gives n and f, where a normal x is 2^n (1 + f) and 1 + f lies within a factor of sqrt(2) of 1.
  // `unshift` is kUnshift, plus whatever n should be lowered by.
  std::pair<Value*, Value*> split(Value* x, Value* unshift) {
    Value* least = bits(real(std::numbers::sqrt2 / 2));
    Value* lifted = w_.CreateAdd(bits(x), w_.CreateSub(bits(real(1)), least));
    Value* exponent = w_.CreateOr(w_.CreateLShr(lifted, kFractionBits), bits(real(kShifter)));
    Value* fraction = w_.CreateAnd(lifted, (std::uint64_t{1} << kFractionBits) - 1);
    Value* n = w_.CreateFSub(from_bits(exponent), unshift);
    return {n, w_.CreateFSub(from_bits(w_.CreateAdd(fraction, least)), real(1))};
  }

  // The log of a normal, positive x as a sum of two parts, to within 2^-57.
  std::pair<Value*, Value*> long_log(Value* x) {
    const auto [n, f] = split(x, real(kUnshift));
    Value* inverse = w_.CreateFDiv(real(2), w_.CreateFAdd(f, real(2)));
    Value* twice = w_.CreateFMul(f, inverse);  // 2 s, and what its rounding lost.
    Value* s = w_.CreateFMul(twice, real(0.5));
    Value* lost = w_.CreateFMul(fma(w_.CreateFNeg(s), f, w_.CreateFSub(f, twice)), inverse);
    Value* square = w_.CreateFMul(s, s);
    Value* rest = fma(w_.CreateFMul(s, square), polynomial(square, kLog), fma(n, real(kLog2[1]), lost));
    const auto [head, error] = add_exactly(w_.CreateFMul(n, real(kLog2[0])), twice);
    return add_exactly(head, w_.CreateFAdd(rest, error));
  }

  // The rounded sum and its error, if a is zero or the larger (Dekker 1971).
  std::pair<Value*, Value*> add_exactly(Value* a, Value* b) {
    Value* sum = w_.CreateFAdd(a, b);
    return {sum, w_.CreateFSub(b, w_.CreateFSub(sum, a))};
  }

  // Horner's rule on pairs of terms, which halves the chain of results that wait for each other.
  Value* polynomial(Value* x, std::span<const double> coefficients) {
    Value* square = w_.CreateFMul(x, x);
    Value* sum = coefficients.size() % 2 == 1 ? real(coefficients.front()) : nullptr;
    for (std::size_t k = coefficients.size() % 2; k < coefficients.size(); k += 2) {
      Value* pair = fma(real(coefficients[k]), x, real(coefficients[k + 1]));
      sum = sum == nullptr ? pair : fma(sum, square, pair);
    }
    return sum;
  }

  // x - n * period (Cody and Waite 1980)
  Value* reduce(Value* x, Value* n, std::span<const double> period) {
    for (const double part : period) x = fma(n, real(-part), x);
    return x;
  }

  Value* exp_by_bits(Value* x) {
    x = at_most(x, 710);  // Infinite either way.
    Value* shifted = fma(x, real(std::numbers::log2e), real(kShifter));
    Value* r = reduce(x, w_.CreateFSub(shifted, real(kShifter)), kLog2);
    Value* near_one = w_.CreateFAdd(fma(w_.CreateFMul(r, r), polynomial(r, kExpWide), r), real(1));
    // 2^n in two factors, since it may be too small or too large for one.
    Value* half = w_.CreateLShr(bits(shifted), 1);
    return w_.CreateFMul(w_.CreateFMul(near_one, power_of_two(half)),
                         power_of_two(w_.CreateSub(bits(shifted), half)));
  }

  // Here n is in sixteenths. Two registers hold 2^(k / 16), and vscalefpd multiplies by 2^floor(n).
  // A huge n needs no clamp: the polynomial is positive for any r, and vscalefpd(NaN, inf) is inf.
  Value* exp_by_table(Value* x) {
    Value* shifted = fma(x, real(std::numbers::log2e), real(kShifter / kRegisterTableSize));
    Value* n = w_.CreateFSub(shifted, real(kShifter / kRegisterTableSize));
    Value* r = reduce(x, n, kLog2);
    RegisterTable powers{};
    for (int k = 0; k < kRegisterTableSize; ++k)
      powers[k] = static_cast<double>(std::exp2(k / (1.0L * kRegisterTableSize)));
    Value* power = look_up(w_, powers, bits(shifted));
    Value* scaled = fma(power, fma(w_.CreateFMul(r, r), polynomial(r, kExpNarrow), r), power);
    return by_registers(w_, {scaled, n}, [&](const LlvmValues& parts) {
      constexpr unsigned kAllLanes = 0xFF, kCurrentRounding = 4;
      return w_.CreateIntrinsic(
          llvm::Intrinsic::x86_avx512_mask_scalef_pd_512,
          {parts[0], parts[1], parts[0], w_.getInt8(kAllLanes), w_.getInt32(kCurrentRounding)});
    });
  }

  Writer& w_;
  llvm::Type* reals_;
  llvm::Type* ints_;
};

}  // namespace

bool is_elementary(const Writer& writer, ir::Code code) {
  using enum ir::Code;
  // These need the exact errors of products.
  if (code == Sin || code == Cos || code == Pow || code == Erfc) return writer.has_fma();
  return code == Exp || code == Expm1 || code == Tanh || code == Log || code == Log1p;
}

Value* emit_elementary(Writer& writer, ir::Code code, const LlvmValues& operands, bool is_ordinary) {
  Value* x = operands.front();
  Elementary elementary(writer, x->getType());
  switch (code) {
    case ir::Code::Exp:
      return elementary.exp(x);
    case ir::Code::Expm1:
      return elementary.expm1(x);
    case ir::Code::Pow:
      return elementary.pow(x, operands.back());
    case ir::Code::Tanh:
      return elementary.tanh(x);
    case ir::Code::Erfc:
      return elementary.erfc(x);
    case ir::Code::Log:
      return elementary.log(x, is_ordinary);
    case ir::Code::Log1p:
      return elementary.log1p(x);
    default:
      return elementary.sin_or_cos(code, x);
  }
}

}  // namespace bnm::codegen
