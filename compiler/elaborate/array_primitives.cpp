#include <algorithm>
#include <numeric>

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {
namespace {

ir::Values shape_argument(const PrimitiveCall& call, std::size_t k) {
  ir::Values shape = as_ints(call.e, call[k], call.role(k));
  for (ir::Value*& size : shape) size = as_size(call.e, plain(size), "a size");
  return shape;
}

int axis_of(Elaborator& e, const Value& given, int rank) {
  const std::int64_t axis = as_constant_int(e, given, "an axis");
  if (axis < -rank || axis >= rank) {
    e.fail("shape-mismatch", fmt::format("there is no axis {} in an array with {}", axis, rank),
           "axes count from 0, and -1 is the last");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> axes_in_order(const Tensor& array) {
  std::vector<int> order(array.rank());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Value transpose(const PrimitiveCall& call, const Tensor& array) {
  std::vector<int> order = axes_in_order(array);
  std::ranges::reverse(order);
  if (!call[1].is_none()) {
    order.clear();
    for (ir::Value* axis : as_ints(call.e, call[1], call.role(1)))
      order.push_back(axis_of(call.e, plain(axis), array.rank()));
    if (!std::ranges::is_permutation(order, axes_in_order(array))) {
      call.e.fail("shape-mismatch", "`axes` must name each axis once",
                  fmt::format("the array has {}", array.rank()));
    }
  }
  return permute_axes(call.e, array, order);
}

Value moveaxis(const PrimitiveCall& call, const Tensor& array) {
  std::vector<int> order = axes_in_order(array);
  const int source = axis_of(call.e, call[1], array.rank());
  order.erase(order.begin() + source);
  order.insert(order.begin() + axis_of(call.e, call[2], array.rank()), source);
  return permute_axes(call.e, array, order);
}

Value fold(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  Iteration iteration{.count = length_of(e, call[0], call.role(0)),
                      .first = call[1],
                      .what = "a fold's first value and what its step gives"};
  iteration.step = [&](ir::Value* k, const Value& total) {
    return call_with(e, call[2], {total, element_at(e, call[0], k)});
  };
  if (!call[3].is_none())
    iteration.merge = [&](const Value& a, const Value& b) { return call_with(e, call[3], {a, b}); };
  return iterate(e, iteration);
}

Value scan(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  Value rows;
  Iteration iteration{.count = length_of(e, call[0], call.role(0)),
                      .first = call[1],
                      .what = "a scan's first state and the one that its step gives",
                      .rows = &rows};
  iteration.step = [&](ir::Value* k, const Value& state) {
    const Value given = call_with(e, call[2], {state, element_at(e, call[0], k)});
    rows = field_of(e, given, "value");
    return field_of(e, given, "state");
  };
  Value last = iterate(e, iteration);
  return Record{{{"state", std::move(last)}, {"values", std::move(rows)}}};
}

Value each_element(const PrimitiveCall& call) {
  std::vector<Operand> operands;
  for (const Argument& argument : call.rest) operands.push_back({argument.value, 0, argument.span});
  return lift(call.e, operands,
              [&](const std::vector<Value>& elements) { return call_with(call.e, call[0], elements); });
}

Value each_field(const PrimitiveCall& call) {
  std::vector<Value> values;
  for (const Argument& argument : call.rest) values.push_back(argument.value);
  return map_fields(call.e, values,
                    [&](const std::vector<Value>& parts) { return call_with(call.e, call[0], parts); });
}

Value full(const PrimitiveCall& call) {
  if (!is_data(call[1], call.e.ir.block())) {
    call.e.fail("type-mismatch", fmt::format("an array cannot be filled with {}", describe(call[1])),
                "write a comprehension");
  }
  return repeat(call.e, call[1], shape_argument(call, 0));
}

}  // namespace

Primitive on_arrays(std::string_view parameters,
                    const std::function<Value(const PrimitiveCall&, Tensor)>& change) {
  return {parameters, [=](const PrimitiveCall& call) {
            return map_fields(call.e, {call[0]}, [&](const std::vector<Value>& x) {
              return change(call, as_tensor(call.e, x[0], call.role(0)));
            });
          }};
}

void add_array_primitives(Primitives& table) {
  using Call = const PrimitiveCall&;
  table.merge(Primitives{
      {"len", {"x", [](Call call) { return plain(length_of(call.e, call[0], "the argument of `len`")); }}},
      {"shape", {"x", [](Call call) { return plain(call.e.ir.pack(ir::Scalar::Int, shape_of(call[0]))); }}},
      {"ndim", {"x", [](Call call) { return plain(call.e.ir.integer(std::ssize(shape_of(call[0])))); }}},
      {"full", {"shape, value", full}},
      {"broadcast_to",
       {"x, shape", [](Call call) { return broadcast_to(call.e, call[0], shape_argument(call, 1)); }}},
      {"reshape", on_arrays("x, shape",
                            [](Call call, const Tensor& x) {
                              return reshape(call.e, x, as_ints(call.e, call[1], call.role(1)));
                            })},
      {"transpose", on_arrays("x, axes?", transpose)},
      {"moveaxis", on_arrays("x, source, destination", moveaxis)},
      {"fold", {"xs, init, step, merge?", fold}},
      {"scan", {"xs, init, step", scan}},
      {"elementwise", {"f, ...", each_element}},
      {"map_fields", {"f, ...", each_field}},
  });
}

}  // namespace bnm::elaborate
