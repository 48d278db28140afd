// Elementary and special functions as straight-line code on vectors. Each honours infinities and subnormals,
// and passes a NaN on. exp, expm1, log, log1p, sin and cos are within 1.5 ulp, lgamma within 8, and the rest
// within 4.
#pragma once

#include <limits>
#include <span>

#include "compiler/codegen/maths.h"
#include "compiler/codegen/writer.h"

namespace bnm::codegen {

class Elementary {
 public:
  using Value = llvm::Value;

  Elementary(Writer& writer, llvm::Type* reals)
      : w_(writer), reals_(reals), ints_(reals->getWithNewType(writer.getInt64Ty())) {}

  static bool has(const Writer& writer, ir::Code code);
  // `is_ordinary` promises that the operand is positive, finite and not subnormal.
  Value* emit(ir::Code code, const LlvmValues& operands, bool is_ordinary);

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // Adding it rounds a number to a whole one, which then stands in the low bits of the sum.
  static constexpr double kShifter = 0x1.8p52;
  static constexpr double kUnshift = kShifter + kExponentBias;

  // In exponentials.cpp
  Value* exp(Value* x);
  Value* exp_by_bits(Value* x);
  Value* exp_by_table(Value* x);
  Value* expm1(Value* x);
  Value* sinh_or_cosh(ir::Code code, Value* x);
  Value* tanh(Value* x);
  Value* log(Value* x, bool is_ordinary, Value* correction = nullptr);
  Value* log1p(Value* x);
  Value* pow(Value* x, Value* y);
  Value* power_of_two(Value* n);
  std::pair<Value*, Value*> split(Value* x, Value* unshift);
  std::pair<Value*, Value*> long_log(Value* x);
  std::pair<Value*, Value*> add_exactly(Value* a, Value* b);

  // In trigonometry.cpp
  Value* sin_cos_or_tan(ir::Code code, Value* x);
  Value* asin_or_acos(ir::Code code, Value* x);
  Value* atan(Value* x);
  Value* atan2(Value* y, Value* x);
  Value* angle(Value* y, Value* x);

  // In special_functions.cpp
  Value* erf(Value* x);
  Value* erfc(Value* x);
  Value* lgamma(Value* x);

  Value* real(double value) { return llvm::ConstantFP::get(reals_, value); }
  Value* integer(std::uint64_t value) { return llvm::ConstantInt::get(ints_, value); }
  Value* bits(Value* x) { return w_.CreateBitCast(x, ints_); }
  Value* from_bits(Value* x) { return w_.CreateBitCast(x, reals_); }
  Value* fma(Value* a, Value* b, Value* c) { return multiply_add(w_, a, b, c); }
  Value* abs(Value* x) { return w_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }
  Value* with_sign(Value* size, Value* x) {
    return w_.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, size, x);
  }
  Value* at_most(Value* x, double limit);
  Value* unless_tiny(Value* x, Value* result);
  Value* unless_rare(Value* is_rare, Value* usual, ir::Code code, const LlvmValues& operands);
  Value* polynomial(Value* x, std::span<const double> coefficients);
  Value* reduce(Value* x, Value* n, std::span<const double> period);

  Writer& w_;
  llvm::Type* reals_;
  llvm::Type* ints_;
};

}  // namespace bnm::codegen
