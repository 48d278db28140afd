#include "compiler/passes/appender.h"

#include "compiler/ir/evaluate.h"
#include "compiler/passes/edit.h"

namespace bnm::passes {

using namespace ir;

Op* Appender::add(Code code, Values operands) {
  return block_->ops.emplace_back(new_op(module_, block_, code, std::move(operands), site_));
}

Value* Appender::add(Code code, Values operands, Scalar scalar, Values shape) {
  return new_result(module_, add(code, std::move(operands)), scalar, std::move(shape));
}

Value* Appender::apply(Code code, Values operands) {
  const Scalar scalar = result_type(code, operands);
  const Range range = scalar == Scalar::Int ? result_range(code, operands) : Range{};
  Value* result = add(code, std::move(operands), scalar);
  result->range = range;
  return result;
}

Value* Appender::constant(Scalar scalar, std::int64_t bits) {
  Value* value = add(Code::Constant, {}, scalar);
  value->op->bits = bits;
  if (scalar == Scalar::Int) value->range = {bits, bits};
  return value;
}

Value* Appender::index(Value* array, Value* position) {
  return add(Code::Index, {array, position}, array->scalar, {array->shape.begin() + 1, array->shape.end()});
}

Values Appender::branch(Value* condition, const Part& then, const Part& otherwise) {
  Op* op = add(Code::If, {condition});
  for (const Part* part : {&then, &otherwise}) {
    Appender inside(module_, new_block(module_, op, Block::Role::Branch), site_);
    inside.block_->yields = (*part)(inside);
  }
  for (const Value* yield : op->blocks.front()->yields) new_result(module_, op, yield->scalar, yield->shape);
  return op->results;
}

void Appender::redefine(Value* result, const std::function<Value*(Value*)>& compute) {
  Op meanwhile{.block = block_};
  const Value* made = compute(take_result(module_, &meanwhile, result));
  made->op->results[place_of(made)] = result;
  result->op = made->op;
}

}  // namespace bnm::passes
