#include "compiler/elaborate/axes.h"

#include <algorithm>

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/draw_tags.h"
#include "compiler/elaborate/operators.h"

namespace bnm::elaborate {

using ir::Code;

Value tabulate(Elaborator& e, const ir::Values& shape, const std::function<Value(const ir::Values&)>& element,
               const ir::Values& outer_positions) {
  if (outer_positions.size() == shape.size()) return element(outer_positions);
  return collect(e, shape[outer_positions.size()], [=, &e](ir::Value* position) {
    ir::Values positions = outer_positions;
    positions.push_back(position);
    return tabulate(e, shape, element, positions);
  });
}

ir::Value* flat_position(Elaborator& e, const ir::Values& shape, const ir::Values& positions) {
  ir::Value* flat = e.ir.integer(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    flat = e.ir.apply(Code::Add, {e.ir.apply(Code::Multiply, {flat, shape[axis]}), positions[axis]});
  }
  return flat;
}

ir::Values positions_at(Elaborator& e, const ir::Values& shape, ir::Value* flat) {
  ir::Values positions(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    positions[axis] = e.ir.apply(Code::Modulo, {flat, shape[axis]});
    flat = e.ir.apply(Code::FloorDivide, {flat, shape[axis]});
  }
  positions[0] = flat;
  return positions;
}

ir::Value* element_count(Elaborator& e, std::span<ir::Value* const> shape) {
  Tensor count = plain(e.ir.integer(1));
  for (ir::Value* size : shape) {
    count = plain(
        as_size(e, scalar_binary(e, ast::Operator::Multiply, count, plain(size)), "the number of elements"));
  }
  return count.data;
}

Tensor permute_axes(Elaborator& e, const Tensor& array, const std::vector<int>& order) {
  if (std::ranges::is_sorted(order)) return array;
  ir::Values shape;
  for (const int axis : order) shape.push_back(array.data->shape[axis]);
  Tensor result = *tabulate(e, shape, [&](const ir::Values& positions) {
                     ir::Value* element = array.data;
                     for (int axis = 0; axis < array.rank(); ++axis) {
                       element =
                           e.ir.index(element, positions[std::ranges::find(order, axis) - order.begin()]);
                     }
                     return array.with(element);
                   }).tensor();
  result.period = array.period;
  if (array.tags.empty()) return result;
  const auto moved_to = static_cast<std::size_t>(std::ranges::find(order, 0) - order.begin());
  result.tags.resize(moved_to + 1);
  result.tags.back() = *repeat(e, array.tags[0], std::span(shape).first(moved_to)).record();
  trim_tags(result);
  return order[0] == 1 ? *with_shared_draw_tags(result, array).tensor() : result;
}

Tensor reshape(Elaborator& e, const Tensor& array, ir::Values shape) {
  ir::Value* total = element_count(e, array.data->shape);
  const auto open = std::ranges::find(shape, e.ir.integer(-1));
  if (open != shape.end()) *open = e.ir.integer(1);
  for (ir::Value*& size : shape) size = as_size(e, plain(size), "a size");
  if (open != shape.end()) {
    *open = e.ir.apply(Code::FloorDivide,
                       {total, e.ir.apply(Code::Max, {element_count(e, shape), e.ir.integer(1)})});
  }
  require_same_size(e, total, element_count(e, shape), "cannot arrange {} elements in a shape that holds {}",
                    "the sizes must multiply to the number of elements");
  if (shape == array.data->shape) return array;
  ir::Value* data = array.rank() == 0 ? e.ir.fill(array.data, {{e.ir.integer(1)}}) : array.data;
  if (shape.empty()) return array.with(e.ir.index(e.ir.reshape(data, {e.ir.integer(1)}), e.ir.integer(0)));
  Tensor result = array.with(e.ir.reshape(data, shape));
  result.period = array.period;
  if (shape[0] != data->shape[0]) return result;
  return *with_first_tags(result, array, std::identity{}).tensor();
}

}  // namespace bnm::elaborate
