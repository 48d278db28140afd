#include "compiler/dynamics/states.h"

#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;

constexpr std::string_view kWhat = "a state and its new value";

// In the kind and dimension that it shares with `other`, whatever their shapes.
Tensor in_type_with(Elaborator& e, const Value& value, const Value& other) {
  const Tensor& own = as_tensor(e, value, "a state");
  const Tensor& like = as_tensor(e, other, "a state");
  return *widen(e, own.with(own.data), like.with(e.ir.constant(like.data->scalar, 0)), kWhat).tensor();
}

}  // namespace

Value spread(Elaborator& e, const Part& part, const Slot& slot) {
  return slot.is_shared && part.count != nullptr ? repeat(e, slot.value, {&part.count, 1}) : slot.value;
}

Value element_of(Elaborator& e, const Slot& slot, ir::Value* index) {
  return slot.is_shared ? slot.value : element_at(e, slot.value, index);
}

Value with_element(Elaborator& e, const Value& array, ir::Value* index, const Value& element) {
  return map_fields(e, {array, element}, [&](const std::vector<Value>& pair) {
    const Tensor whole = in_type_with(e, pair[0], pair[1]);
    return whole.with(e.ir.update(whole.data, in_type_with(e, pair[1], whole).data, {index}));
  });
}

Value with_shape_of(Elaborator& e, const Value& value, const Value& like) {
  if (like.object() != nullptr) return widen(e, value, like, kWhat);
  if (const Record* fields = like.record()) {
    Record result = *fields;
    for (Field& field : result.fields)
      field.value =
          with_shape_of(e, value.record() != nullptr ? field_of(e, value, field.name) : value, field.value);
    return result;
  }
  const Tensor fitted = *broadcast_to(e, in_type_with(e, value, like), shape_of(like)).tensor();
  Tensor typed = share_dimension(*like.tensor(), fitted).with(fitted.data);
  typed.kind = fitted.kind;
  return typed;
}

ir::Value* collapsed(ir::Builder& builder, ir::Value* array) {
  ir::Value* element = array;
  while (element->rank() > 0) {
    if (!element->is(ir::Code::Loop)) return array;
    ir::Value* row = builder.index(element, builder.integer(0));
    if (row->is(ir::Code::Index) && row->op->operands[0] == element) return array;
    element = row;
  }
  return element;
}

Record only(const Record& all, const std::vector<std::string>& keys) {
  Record some;
  for (const std::string& key : keys) some.set(key, *all.find(key));
  return some;
}

Record overlaid(Record all, const Record& some) {
  for (const Field& field : some.fields) all.set(field.name, field.value);
  return all;
}

}  // namespace bnm::dynamics
