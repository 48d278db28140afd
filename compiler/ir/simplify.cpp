#include "compiler/ir/simplify.h"

#include <cmath>

#include "compiler/ir/evaluate.h"

namespace bnm::ir {
namespace {

using enum Code;

// value = base + offset, with no wrapping.
struct Affine {
  Value* base;
  std::int64_t offset = 0;
};

Affine affine(Value* value) {
  if (value->is(Add)) {
    Value* base = value->op->operands[0];
    const auto offset = constant_int(value->op->operands[1]);
    if (offset && *offset > -kLongestAxis && *offset < kLongestAxis &&
        exact_range(Add, base->range, {*offset, *offset})) {
      return {base, *offset};
    }
  }
  return {value};
}

// Whether a + gap <= b for certain, where gap is 0 or 1. A loop's index is below its count.
bool at_most(Value* a, Value* b, int gap) {
  if (a->range.high < b->range.low || (gap == 0 && a->range.high == b->range.low)) return true;
  const Affine left = affine(a);
  const Affine right = affine(b);
  if (left.base == right.base) return left.offset + gap <= right.offset;
  const Block* block = left.base->block;
  if (block->count == nullptr || block->parameters[0] != left.base) return false;
  Value* count = block->count;
  if (count == b) return left.offset + gap <= 1;
  if (count->is(Max) && constant_int(count->op->operands[1]) == 0) count = count->op->operands[0];
  const Affine limit = affine(count);
  return limit.base == right.base && limit.offset - 1 + left.offset + gap <= right.offset;
}

Value* simplify_ints(Builder& builder, Code code, Value* a, Value* b) {
  const std::optional<std::int64_t> right = constant_int(b);
  if (right && (code == Equal || code == Less) && a->is(Select) && constant_int(a->op->operands[1]) &&
      constant_int(a->op->operands[2])) {
    const Values& choice = a->op->operands;
    return builder.apply(
        Select, {choice[0], builder.apply(code, {choice[1], b}), builder.apply(code, {choice[2], b})});
  }
  switch (code) {
    case Add:
      if (right == 0) return a;
      if (right && a->is(Add) && constant_int(a->op->operands[1])) {
        return builder.apply(Add, {a->op->operands[0], builder.apply(Add, {a->op->operands[1], b})});
      }
      return nullptr;
    case Subtract:
      if (right) return builder.apply(Add, {a, builder.apply(Negate, {b})});
      if (affine(a).base == affine(b).base) return builder.integer(affine(a).offset - affine(b).offset);
      if (a->is(Add) && a->op->operands[0] == b) return a->op->operands[1];
      return nullptr;
    case Multiply:
    case FloorDivide:
      return right == 1 ? a : nullptr;
    case Xor:
      return right == 0 ? a : nullptr;
    case Modulo:
      return a->range.low >= 0 && at_most(a, b, 1) ? a : nullptr;
    case Abs:
      return a->range.low >= 0 ? a : nullptr;
    case Min:
    case Max:
      if (at_most(a, b, 0)) return code == Min ? a : b;
      if (at_most(b, a, 0)) return code == Min ? b : a;
      return nullptr;
    case Less:
    case LessEqual: {
      const int gap = code == Less ? 1 : 0;
      if (at_most(a, b, gap)) return builder.boolean(true);
      return at_most(b, a, 1 - gap) ? builder.boolean(false) : nullptr;
    }
    case Equal:
    case NotEqual:
      return a == b || at_most(a, b, 1) || at_most(b, a, 1) ? builder.boolean((a == b) == (code == Equal))
                                                            : nullptr;
    case AddOverflows:
    case SubtractOverflows:
    case MultiplyOverflows:
      return exact_range(tested_arithmetic(code), a->range, b->range) ? builder.boolean(false) : nullptr;
    default:
      return nullptr;
  }
}

Value* simplify_reals(Builder& builder, Code code, Value* a, Value* b) {
  const std::optional<double> right = constant_real(b);
  int exponent = 0;
  switch (code) {
    case Subtract:
      return right == 0.0 && !std::signbit(*right) ? a : nullptr;
    case Multiply:
      return right == 1.0 ? a : nullptr;
    case Divide:  // The reciprocal of a power of two is exact.
      return right && std::isnormal(1 / *right) && std::abs(std::frexp(*right, &exponent)) == 0.5
                 ? builder.apply(Multiply, {a, builder.real(1 / *right)})
                 : nullptr;
    case Negate:
      return a->is(Negate) ? a->op->operands[0] : nullptr;
    case Floor:
    case Ceil:
    case Round:
      return a->is(ToReal) ? a : nullptr;
    case Equal:
    case NotEqual:
      return a == b && a->is(ToReal) ? builder.boolean(code == Equal) : nullptr;
    default:
      return nullptr;
  }
}

Value* simplify_bools(Code code, Value* a, Value* b) {
  if (code == Not) return a->is(Not) ? a->op->operands[0] : nullptr;
  if (code != And && code != Or) return nullptr;
  if (const auto right = constant_bool(b)) return *right == (code == And) ? a : b;
  return a == b ? a : nullptr;
}

Value* simplify_select(Builder& builder, Value* condition, Value* a, Value* b) {
  if (const auto known = constant_bool(condition)) return *known ? a : b;
  if (a == b || b->is(Undefined)) return a;
  if (a->is(Undefined)) return b;
  if (b->is(Select) && b->op->operands[0] == condition)
    return builder.apply(Select, {condition, a, b->op->operands[2]});
  if (condition->is(Not)) return builder.apply(Select, {condition->op->operands[0], b, a});
  if (a == condition || constant_bool(a) == true) return builder.apply(Or, {condition, b});
  if (b == condition || constant_bool(b) == false) return builder.apply(And, {condition, a});
  if (constant_bool(a) == false) return builder.apply(And, {builder.apply(Not, {condition}), b});
  return nullptr;
}

}  // namespace

Value* simplify(Builder& builder, Code code, const Values& operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  if (code == Select) return simplify_select(builder, a, operands[1], b);
  if (a->scalar == Scalar::Bool) return simplify_bools(code, a, b);
  return a->scalar == Scalar::Int ? simplify_ints(builder, code, a, b) : simplify_reals(builder, code, a, b);
}

}  // namespace bnm::ir
