// Rearranging the axes of an array.
#pragma once

#include "compiler/elaborate/arrays.h"

namespace bnm::elaborate {

// Axis k of the result is axis order[k] of the array. The first axis takes its tags along.
Tensor permute_axes(Elaborator& e, const Tensor& array, const std::vector<int>& order);

// The same elements in another shape. One size may be the constant -1.
Tensor reshape(Elaborator& e, const Tensor& array, ir::Values shape);

ir::Value* element_count(Elaborator& e, std::span<ir::Value* const> shape);

// An array of this shape, from each element's positions.
Value tabulate(Elaborator& e, const ir::Values& shape, const std::function<Value(const ir::Values&)>& element,
               const ir::Values& outer_positions = {});
// The place of an element in row-major order, and back.
ir::Value* flat_position(Elaborator& e, const ir::Values& shape, const ir::Values& positions);
ir::Values positions_at(Elaborator& e, const ir::Values& shape, ir::Value* flat);

}  // namespace bnm::elaborate
