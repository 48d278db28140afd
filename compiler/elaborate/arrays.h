// Building, reading and broadcasting arrays of any value.
#pragma once

#include "compiler/elaborate/control.h"

namespace bnm::elaborate {

// value[position] along the first axis, which is in range.
Value element_at(Elaborator& e, const Value& value, ir::Value* position);
// The length of the first axis. `role` names the value if it has none.
ir::Value* length_of(Elaborator& e, const Value& value, std::string_view role);

// An array literal: a list if the elements are not data of one form.
Value stack(Elaborator& e, const std::vector<Value>& elements);
// `value` repeated over new leading axes.
Value repeat(Elaborator& e, const Value& value, std::span<ir::Value* const> shape);
Value broadcast_to(Elaborator& e, const Value& value, const ir::Values& shape);

struct Operand {
  Value value;
  int core_rank = 0;  // The trailing axes that are not lifted over.
  Span span;
};
inline constexpr int kWhole = 1000;  // A core rank that takes in every axis.
using Kernel = std::function<Value(const std::vector<Value>&)>;

// The shape to which NumPy's rules take the operands' leading axes.
ir::Values broadcast_shape(Elaborator& e, const std::vector<Operand>& operands);
// Calls `kernel` on each element of the operands broadcast together. Tags other than `space` carry over.
Value lift(Elaborator& e, const std::vector<Operand>& operands, const Kernel& kernel);
// Calls `kernel` on each field, if any value is a record.
Value map_fields(Elaborator& e, const std::vector<Value>& values, const Kernel& kernel);
// Both: `kernel` sees scalars.
Value elementwise(Elaborator& e, const std::vector<Operand>& operands, const Kernel& kernel);

// Gives each tensor of `value` the tags that the same tensor of `from` has on its first axis, through
// `adjust`.
Value with_first_tags(const Value& value, const Value& from,
                      const std::function<Record(const Record&)>& adjust);
Record without_space(Record tags);

// Runs checks on each element, whether or not anything else uses the array.
void for_each_element(Elaborator& e, ir::Value* array, const std::function<void(ir::Value*)>& check);

}  // namespace bnm::elaborate
