#include "compiler/codegen/arithmetic.h"

#include <algorithm>
#include <bit>

#include "compiler/codegen/maths.h"
#include "compiler/codegen/normal.h"
#include "compiler/support/hash.h"

namespace bnm::codegen {
namespace {

using enum ir::Code;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

// An int of less than this size, added to the bits of kShifter, gives the bits of their sum as reals.
constexpr std::int64_t kSmallInt = std::int64_t{1} << 51;
constexpr double kShifter = 0x1.8p52;

bool is_small(const ir::Value* value) {
  return value->range.low > -kSmallInt && value->range.high < kSmallInt;
}

// The operands are all scalars or all vectors.
class Arithmetic {
 public:
  Arithmetic(Writer& writer, const ir::Op& op, LlvmValues operands)
      : w_(writer), op_(op), operands_(std::move(operands)), a_(operands_.front()), b_(operands_.back()) {}

  Value* emit() {
    if (op_.code == Select) return w_.CreateSelect(a_, operands_[1], b_);
    return op_.operands.front()->scalar == ir::Scalar::Real ? on_reals() : on_ints();
  }

 private:
  [[nodiscard]] bool is_vector() const { return a_->getType()->isVectorTy(); }
  llvm::Type* reals() { return a_->getType()->getWithNewType(w_.getDoubleTy()); }
  llvm::Type* ints() { return a_->getType()->getWithNewType(w_.getInt64Ty()); }
  Value* real(double value) { return llvm::ConstantFP::get(reals(), value); }
  Value* integer(std::uint64_t value) { return llvm::ConstantInt::get(ints(), value); }
  Value* unary(intrinsic::ID id, Value* x) { return w_.CreateUnaryIntrinsic(id, x); }

  Value* on_reals() {
    switch (op_.code) {
      case Add:
        return w_.CreateFAdd(a_, b_);
      case Subtract:
        return w_.CreateFSub(a_, b_);
      case Multiply:
        return w_.CreateFMul(a_, b_);
      case Divide:
        return w_.CreateFDiv(a_, b_);
      case Fma:
        return multiply_add(w_, a_, operands_[1], b_);
      case Negate:
        return w_.CreateFNeg(a_);
      case Abs:
        return unary(intrinsic::fabs, a_);
      case Min:
      case Max:
        return extreme();
      case Equal:
        return w_.CreateFCmpOEQ(a_, b_);
      case NotEqual:
        return w_.CreateFCmpUNE(a_, b_);
      case Less:
        return w_.CreateFCmpOLT(a_, b_);
      case LessEqual:
        return w_.CreateFCmpOLE(a_, b_);
      case ToInt:
        return w_.CreateFreeze(w_.CreateFPToSI(a_, ints()));
      case Floor:
        return unary(intrinsic::floor, a_);
      case Ceil:
        return unary(intrinsic::ceil, a_);
      case Round:
        return unary(intrinsic::rint, a_);
      case Sqrt:
        return unary(intrinsic::sqrt, a_);
      default:
        return emit_maths(w_, op_, operands_);
    }
  }

  // Or on bools.
  Value* on_ints() {
    const bool is_bool = op_.operands.front()->scalar == ir::Scalar::Bool;
    switch (op_.code) {
      case Abs:
        return w_.CreateBinaryIntrinsic(intrinsic::abs, a_, w_.getFalse());
      case Min:
        return w_.CreateBinaryIntrinsic(intrinsic::smin, a_, b_);
      case Max:
        return w_.CreateBinaryIntrinsic(intrinsic::smax, a_, b_);
      case FloorDivide:
      case Modulo:
        return divide();
      case AddOverflows:
        return overflows(intrinsic::sadd_with_overflow);
      case SubtractOverflows:
        return overflows(intrinsic::ssub_with_overflow);
      case MultiplyOverflows:
        return is_vector() ? product_wraps() : overflows(intrinsic::smul_with_overflow);
      case Equal:
        return w_.CreateICmpEQ(a_, b_);
      case NotEqual:
        return w_.CreateICmpNE(a_, b_);
      case Less:
        return w_.CreateICmpSLT(a_, b_);
      case LessEqual:
        return w_.CreateICmpSLE(a_, b_);
      case And:
        return w_.CreateAnd(a_, b_);
      case Or:
        return w_.CreateOr(a_, b_);
      case Not:
        return w_.CreateNot(a_);
      case Xor:
        return w_.CreateXor(a_, b_);
      case ToInt:
        return w_.CreateZExt(a_, ints());
      case ToReal:
        if (is_bool) return w_.CreateSelect(a_, real(1), real(0));
        return is_small(op_.operands.front()) ? small_to_real(a_) : to_real(a_);
      case ToNormal:
        return to_normal();
      case ToUniform:
        return to_uniform();
      default:
        throw InternalError("not an operation on ints");
    }
  }

  // The first select is the machine's min or max, which gives its second operand if either is NaN.
  Value* extreme() {
    if (llvm::isa<llvm::Constant>(a_)) std::swap(a_, b_);
    Value* takes_b = op_.code == Min ? w_.CreateFCmpOLT(b_, a_) : w_.CreateFCmpOGT(b_, a_);
    Value* chosen = w_.CreateSelect(takes_b, b_, a_);
    return w_.CreateSelect(w_.CreateFCmpUNO(b_, b_), b_, chosen);
  }

  // Before AVX-512, no instruction converts between vectors of int64 and of double.
  [[nodiscard]] bool converts_directly() const { return !is_vector() || w_.has_avx512(); }

  Value* to_real(Value* x) {
    if (converts_directly()) return w_.CreateSIToFP(x, reals());
    Value* high = w_.CreateFMul(small_to_real(w_.CreateAShr(x, 32)), real(0x1p32));
    return w_.CreateFAdd(high, small_to_real(w_.CreateAnd(x, 0xFFFFFFFF)));
  }

  Value* small_to_real(Value* x) {
    if (converts_directly()) return w_.CreateSIToFP(x, reals());
    Value* shifted = w_.CreateAdd(x, integer(std::bit_cast<std::uint64_t>(kShifter)));
    return w_.CreateFSub(w_.CreateBitCast(shifted, reals()), real(kShifter));
  }

  Value* whole_to_int(Value* x) {
    Value* shifted = w_.CreateBitCast(w_.CreateFAdd(x, real(kShifter)), ints());
    return w_.CreateSub(shifted, integer(std::bit_cast<std::uint64_t>(kShifter)));
  }

  // (1 + m / 2^52) - (1 - 2^-53), which is exact.
  Value* to_uniform() {
    Value* bits = w_.CreateOr(w_.CreateLShr(a_, 12), integer(std::bit_cast<std::uint64_t>(1.0)));
    return w_.CreateFSub(w_.CreateBitCast(bits, reals()), real(1 - 0x1p-53));
  }

  Value* to_normal() {
    Value* magnitude = w_.CreateBitCast(emit_normal_magnitude(w_, to_uniform()), ints());
    return w_.CreateBitCast(w_.CreateXor(magnitude, w_.CreateShl(a_, 63)), reals());
  }

  Value* overflows(intrinsic::ID id) {
    return w_.CreateExtractValue(w_.CreateBinaryIntrinsic(id, a_, b_), 1);
  }

  // A product that wraps is off by at least 2^64, far more than rounding can explain.
  Value* product_wraps() {
    Value* gap = w_.CreateFSub(w_.CreateFMul(to_real(a_), to_real(b_)), to_real(w_.CreateMul(a_, b_)));
    return w_.CreateFCmpOGT(unary(intrinsic::fabs, gap), real(0x1p62));
  }

  Value* divide() {
    const std::int64_t divisor = ir::constant_int(op_.operands[1]).value_or(0);
    if (divisor > 0 && std::has_single_bit(static_cast<std::uint64_t>(divisor))) {
      if (op_.code == Modulo) return w_.CreateAnd(a_, divisor - 1);
      return w_.CreateAShr(a_, std::countr_zero(static_cast<std::uint64_t>(divisor)));
    }
    Value* quotient = is_vector() ? vector_quotient() : int_quotient();
    Value* result = op_.code == FloorDivide ? quotient : w_.CreateSub(a_, w_.CreateMul(quotient, b_));
    // It must stay in its range, since a read that relies on that may run ahead of the divisor's Check.
    return op_.operands[1]->range.low == 0 ? w_.CreateSelect(w_.CreateIsNull(b_), b_, result) : result;
  }

  // The machine traps on a divisor of 0 or -1. An idle lane may hold one, whatever the range says.
  Value* int_quotient() {
    if (op_.operands[0]->range.low >= 0 && op_.operands[1]->range.low >= 0) {
      return w_.CreateUDiv(a_, w_.CreateSelect(w_.CreateIsNull(b_), integer(1), b_));
    }
    Value* traps = w_.CreateICmpULE(w_.CreateAdd(b_, integer(1)), integer(1));
    Value* divisor = w_.CreateSelect(traps, integer(1), b_);
    Value* truncated = w_.CreateSDiv(a_, divisor);
    Value* is_inexact = w_.CreateICmpNE(w_.CreateMul(truncated, divisor), a_);
    Value* rounded_up = w_.CreateAnd(is_inexact, w_.CreateIsNeg(w_.CreateXor(a_, b_)));
    return w_.CreateSelect(traps, w_.CreateMul(a_, b_),
                           w_.CreateSub(truncated, w_.CreateZExt(rounded_up, ints())));
  }

  // A quotient of small ints that is not whole is never rounded to a whole number, so its floor is exact.
  Value* vector_quotient() {
    Value* quotient =
        whole_to_int(unary(intrinsic::floor, w_.CreateFDiv(small_to_real(a_), small_to_real(b_))));
    if (is_small(op_.operands[0]) && is_small(op_.operands[1])) return quotient;
    const auto is_large = [&](Value* x) {
      return w_.CreateICmpUGE(w_.CreateAdd(x, integer(kSmallInt - 1)), integer(2 * kSmallInt - 1));
    };
    Value* any_large = w_.any(w_.active_where(w_.CreateOr(is_large(a_), is_large(b_))));
    return w_.unless(any_large, quotient, [&] { return quotient_by_lanes(); });
  }

  Value* quotient_by_lanes() {
    Value* dividends = w_.record(a_);
    Value* divisors = w_.record(b_);
    w_.repeat(w_.integer(w_.lanes), [&](Value* lane) {
      const auto at = [&](Value* all) { return w_.CreateGEP(w_.getInt64Ty(), all, lane); };
      const auto load = [&](Value* all) { return w_.CreateLoad(w_.getInt64Ty(), at(all)); };
      w_.CreateStore(Arithmetic(w_, op_, {load(dividends), load(divisors)}).int_quotient(), at(dividends));
    });
    return w_.CreateLoad(ints(), dividends);
  }

  Writer& w_;
  const ir::Op& op_;
  LlvmValues operands_;
  Value* a_;  // The first operand.
  Value* b_;  // The last.
};

Number mix(Writer& w, Number key, Number counter) {
  const Number start = w.add(key, w.multiply(counter, {w.getInt64(splitmix::kStep)}));
  Value* bits = start.is_uniform() ? start.value : w.widen(start);
  const auto fold = [&](unsigned shift) { return w.CreateXor(bits, w.CreateLShr(bits, shift)); };
  bits = w.CreateMul(fold(30), llvm::ConstantInt::get(bits->getType(), splitmix::kFirst));
  bits = w.CreateMul(fold(27), llvm::ConstantInt::get(bits->getType(), splitmix::kSecond));
  return {fold(31)};
}

Number negate(Writer& w, Number x) {
  return {w.CreateNeg(x.value), static_cast<std::int64_t>(-static_cast<std::uint64_t>(x.stride))};
}

Number subtract(Writer& w, Number a, Number b) {
  if (a.is_vector() || b.is_vector()) return {w.CreateSub(w.widen(a), w.widen(b))};
  return {w.CreateSub(a.value, b.value),
          static_cast<std::int64_t>(static_cast<std::uint64_t>(a.stride) - b.stride)};
}

}  // namespace

Number emit_scalar(Writer& writer, const ir::Op& op, const std::vector<Number>& operands) {
  if (op.result()->scalar == ir::Scalar::Int) {
    if (op.code == Add) return writer.add(operands[0], operands[1]);
    if (op.code == Subtract) return subtract(writer, operands[0], operands[1]);
    if (op.code == Multiply) return writer.multiply(operands[0], operands[1]);
    if (op.code == Negate) return negate(writer, operands[0]);
    if (op.code == Mix) return mix(writer, operands[0], operands[1]);
  }
  const bool is_uniform = std::ranges::all_of(operands, &Number::is_uniform);
  LlvmValues values;
  for (const Number& operand : operands) values.push_back(is_uniform ? operand.value : writer.widen(operand));
  return {Arithmetic(writer, op, std::move(values)).emit()};
}

}  // namespace bnm::codegen
