// A run's states are one flat record, with an array for each state of each part.
#pragma once

#include "compiler/dynamics/part.h"

namespace bnm::dynamics {

// The slot with an element for each neuron or synapse, and one of these.
Value spread(Elaborator& e, const Part& part, const Slot& slot);
Value element_of(Elaborator& e, const Slot& slot, ir::Value* index);

// The array with one element replaced, in the type that holds both. The index is in range.
Value with_element(Elaborator& e, const Value& array, ir::Value* index, const Value& element);
// `value` broadcast to the shape of `like`, in the type that holds both, without tags.
Value with_shape_of(Elaborator& e, const Value& value, const Value& like);

// The scalar that fills the array, or else the array.
ir::Value* collapsed(ir::Builder& builder, ir::Value* array);

// The states that have these keys, and all with some replaced.
Record only(const Record& all, const std::vector<std::string>& keys);
Record overlaid(Record all, const Record& some);

}  // namespace bnm::dynamics
