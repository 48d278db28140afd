// Circular functions and their inverses.
#include <array>
#include <numbers>

#include "compiler/codegen/elementary.h"

namespace bnm::codegen {
namespace {

// Chebyshev fits, with the highest power first.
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
// (atan(t) / t - 1) / t^2 in powers of t^2, for |t| < 1 / 2
constexpr std::array kAtan{0x1.6d755fc1636f4p-7,  -0x1.da5fdeb30e33ep-6, 0x1.5ee9281016ed2p-5,
                           -0x1.a680f4658c711p-5, 0x1.e0955a999ace7p-5,  -0x1.110025075dddcp-4,
                           0x1.3b128bfd32fbbp-4,  -0x1.745d0a99d91e0p-4, 0x1.c71c7173fae64p-4,
                           -0x1.2492492404d83p-3, 0x1.9999999998dc7p-3,  -0x1.5555555555554p-2};

// pi / 2 as a sum.
constexpr std::array kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

}  // namespace

using llvm::Value;

// With x = n pi / 2 + r, a sine or a cosine is one of those of r, or its negative.
Value* Elementary::sin_cos_or_tan(ir::Code code, Value* x) {
  Value* shifted = fma(x, real(2 / std::numbers::pi), real(kShifter));
  Value* r = reduce(x, w_.CreateFSub(shifted, real(kShifter)), kHalfPi);
  Value* square = w_.CreateFMul(r, r);
  Value* sine = fma(w_.CreateFMul(r, square), polynomial(square, kSin), r);
  Value* cosine = fma(square, polynomial(square, kCos), real(1));
  const auto in_quadrant = [&](Value* quadrant) {
    Value* chosen = w_.CreateSelect(w_.CreateIsNull(w_.CreateAnd(quadrant, 1)), sine, cosine);
    return from_bits(w_.CreateXor(bits(chosen), w_.CreateShl(w_.CreateAnd(quadrant, 2), 62)));
  };
  Value* next = w_.CreateAdd(bits(shifted), integer(1));
  Value* result = in_quadrant(code == ir::Code::Cos ? next : bits(shifted));
  if (code == ir::Code::Tan) result = w_.CreateFDiv(result, in_quadrant(next));
  if (code != ir::Code::Cos) result = w_.CreateSelect(w_.CreateFCmpOEQ(x, real(0)), x, result);  // sin(-0)
  return unless_rare(w_.CreateFCmpOGT(abs(x), real(0x1p30)), result, code, {x});
}

Value* Elementary::asin_or_acos(ir::Code code, Value* x) {
  Value* other = w_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, fma(w_.CreateFNeg(x), x, real(1)));
  return code == ir::Code::Asin ? angle(x, other) : angle(other, x);
}

Value* Elementary::atan(Value* x) { return angle(x, real(1)); }

Value* Elementary::atan2(Value* y, Value* x) {
  Value* size = w_.CreateFAdd(abs(y), abs(x));
  Value* is_rare = w_.CreateOr(w_.CreateFCmpOEQ(size, real(0)), w_.CreateFCmpUEQ(size, real(kInfinity)));
  return unless_rare(is_rare, angle(y, x), ir::Code::Atan2, {y, x});
}

// The angle of a point other than the origin, as a multiple of pi / 4 plus or minus atan(t). Near a diagonal,
// t = (small - large) / (small + large), whose numerator is exact.
Value* Elementary::angle(Value* y, Value* x) {
  Value* is_steep = w_.CreateFCmpOGT(abs(y), abs(x));
  Value* small = w_.CreateSelect(is_steep, abs(x), abs(y));
  Value* large = w_.CreateSelect(is_steep, abs(y), abs(x));
  Value* is_diagonal = w_.CreateFCmpOGT(w_.CreateFAdd(small, small), large);
  Value* t = w_.CreateFDiv(w_.CreateSelect(is_diagonal, w_.CreateFSub(small, large), small),
                           w_.CreateSelect(is_diagonal, w_.CreateFAdd(small, large), large));
  Value* square = w_.CreateFMul(t, t);
  Value* rest = fma(w_.CreateFMul(t, square), polynomial(square, kAtan), t);
  Value* right_angles = w_.CreateSelect(is_diagonal, real(0.5), real(0));
  const auto reflect = [&](Value* condition, double sum) {
    right_angles = w_.CreateSelect(condition, w_.CreateFSub(real(sum), right_angles), right_angles);
    rest = w_.CreateSelect(condition, w_.CreateFNeg(rest), rest);
  };
  reflect(is_steep, 1);
  reflect(w_.CreateFCmpOLT(x, real(0)), 2);
  return with_sign(fma(right_angles, real(kHalfPi[0]), fma(right_angles, real(kHalfPi[1]), rest)), y);
}

}  // namespace bnm::codegen
