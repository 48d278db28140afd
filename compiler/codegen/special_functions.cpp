// The error functions and log Gamma.
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/codegen/elementary.h"

namespace bnm::codegen {
namespace {

// Chebyshev fits, with the highest power first.
// erf(x) / x - 1 in powers of x^2, for |x| < 1
constexpr std::array kErf{-0x1.ac9585a44fe29p-31, 0x1.d76af6ca49787p-27,  -0x1.5c131500d3f88p-23,
                          0x1.b981d78881a5dp-20,  -0x1.f4ca838adb73bp-17, 0x1.f9a2be4f731a1p-14,
                          -0x1.c02db0665e53dp-11, 0x1.565bccfa44156p-8,   -0x1.b82ce31203772p-6,
                          0x1.ce2f21a040f66p-4,   -0x1.812746b0379c1p-2,  0x1.06eba8214db68p-3};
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
// log(Gamma(2 + t)) / t, for |t| < 1 / 2
constexpr std::array kLgamma{0x1.2703c6effc4ebp-22,  -0x1.37fd97eeee99dp-21, 0x1.f038cb2f6a913p-21,
                             -0x1.08fccc794a9c7p-19, 0x1.2620de1c78d97p-18,  -0x1.3d4ce65b1d70bp-17,
                             0x1.5808af19fa483p-16,  -0x1.78d8f868f383fp-15, 0x1.a127cd91ac95bp-14,
                             -0x1.d3fd6a9087d23p-13, 0x1.0b36af5972ed1p-11,  -0x1.38ac5bfce42c1p-10,
                             0x1.7add6eadfcc7bp-9,   -0x1.e404fc21d8fe7p-8,  0x1.51322ac7d8333p-6,
                             -0x1.13e001a557555p-4,  0x1.4a34cc4a60fa6p-2,   0x1.b0ee6072093cep-2};

// Stirling's series in powers of 1 / x^2, which is right to rounding error from kStirlingStart on.
constexpr std::array kStirling{1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                               1.0 / 1260, -1.0 / 360,      1.0 / 12};
constexpr double kStirlingStart = 8.5;

}  // namespace

using llvm::Value;

Value* Elementary::erf(Value* x) {
  Value* near = fma(x, polynomial(w_.CreateFMul(x, x), kErf), x);
  Value* far = with_sign(w_.CreateFSub(real(1), erfc(at_most(abs(x), 6))), x);
  return w_.CreateSelect(w_.CreateFCmpOGT(abs(x), real(1)), far, near);
}

// erfc(x) = exp(-x^2) / (1 + x q) for x >= 0, where q rises smoothly from 2 / sqrt(pi) to sqrt(pi)
Value* Elementary::erfc(Value* x) {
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

// A small x is n + t with n whole, and Gamma(x + 1) = x Gamma(x) leads from there to Gamma(2 + t).
Value* Elementary::lgamma(Value* x) {
  Value* n = w_.CreateUnaryIntrinsic(llvm::Intrinsic::rint, x);
  Value* t = w_.CreateFSub(x, n);
  Value* factors = w_.CreateSelect(w_.CreateFCmpOLT(n, real(1)), fma(x, x, x),
                                   w_.CreateSelect(w_.CreateFCmpOLT(n, real(2)), x, real(1)));
  for (int k = 2; k + 1 < kStirlingStart; ++k) {
    factors = w_.CreateSelect(w_.CreateFCmpOGT(n, real(k)), w_.CreateFMul(factors, w_.CreateFAdd(t, real(k))),
                              factors);
  }
  Value* is_small = w_.CreateFCmpOLT(x, real(kStirlingStart));
  Value* logarithm = log(w_.CreateSelect(is_small, factors, x), false);
  Value* small =
      fma(t, polynomial(t, kLgamma),
          w_.CreateSelect(w_.CreateFCmpOLT(n, real(2)), w_.CreateFSub(real(0), logarithm), logarithm));

  Value* inverse = w_.CreateFDiv(real(1), x);
  Value* rest = fma(inverse, polynomial(w_.CreateFMul(inverse, inverse), kStirling),
                    real((std::log(2 * std::numbers::pi) - 1) / 2));
  Value* large = fma(w_.CreateFSub(x, real(0.5)), w_.CreateFSub(logarithm, real(1)), rest);
  Value* is_rare = w_.CreateOr(w_.CreateFCmpOLT(x, real(0)), w_.CreateFCmpOGT(x, real(1e300)));
  return unless_rare(is_rare, w_.CreateSelect(is_small, small, large), ir::Code::Lgamma, {x});
}

}  // namespace bnm::codegen
