#include "compiler/elaborate/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

const Value* Record::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? &found->value : nullptr;
}

void Record::set(std::string_view name, Value value) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found != fields.end()) {
    found->value = std::move(value);
  } else {
    fields.push_back({std::string(name), std::move(value)});
  }
}

void Record::erase(std::string_view name) {
  std::erase_if(fields, [&](const Field& field) { return field.name == name; });
}

std::vector<std::string> Record::names() const {
  std::vector<std::string> all;
  all.reserve(fields.size());
  for (const Field& field : fields) all.push_back(field.name);
  return all;
}

Tensor Tensor::with(ir::Value* other) const {
  return {other, kind, dimension, fits_any_dimension, may_be_missing, unit, unit_is_declared};
}

Value::Value(Record record) : held(std::make_shared<const Record>(std::move(record))) {}

const Object* Value::object() const {
  const auto* pointer = std::get_if<ObjectPtr>(&held);
  return pointer != nullptr ? pointer->get() : nullptr;
}

Object::Object(const Elaborator& e) : home(e.ir.block()) {}

Value Object::call(Elaborator& /*e*/, const Arguments& /*arguments*/) const {
  throw InternalError("called an object that is not callable");
}
Value Object::field(Elaborator& /*e*/, const std::string& /*name*/) const {
  throw InternalError("read a field that the object lacks");
}
std::optional<Value> Object::method(Elaborator& /*e*/, const std::string& /*name*/) const {
  return std::nullopt;
}
std::optional<Value> Object::with_field(Elaborator& /*e*/, const std::string& /*name*/,
                                        const Value& /*value*/) const {
  return std::nullopt;
}
std::optional<Value> Object::slice(Elaborator& /*e*/, ir::Value* /*first*/, ir::Value* /*count*/) const {
  return std::nullopt;
}
Value Object::at(Elaborator& /*e*/, ir::Value* /*position*/) const {
  throw InternalError("indexed an object with no axes");
}
Value Object::with_parts(Record /*parts*/, int /*new_axes*/) const {
  throw InternalError("rebuilt an object with no parts");
}

ir::Scalar storage_of(Kind kind) {
  return kind == Kind::String ? ir::Scalar::Int : static_cast<ir::Scalar>(kind);
}

Tensor plain(ir::Value* data) { return {data, static_cast<Kind>(data->scalar)}; }

bool is_per_element(const Field& tag, int axis) {
  return tag.name != "space" && std::ssize(shape_of(tag.value)) > axis;
}

void trim_tags(Tensor& tensor) {
  while (!tensor.tags.empty() && tensor.tags.back().fields.empty()) tensor.tags.pop_back();
}

namespace {

Record transform_fields(const Record& record, const std::function<ir::Value*(ir::Value*)>& replace,
                        int new_axes) {
  Record result;
  result.fields.reserve(record.fields.size());
  for (const Field& field : record.fields)
    result.fields.push_back({field.name, transform(field.value, replace, new_axes)});
  return result;
}

bool parts_are_data(const Value& value, const ir::Block* block) {
  const Object* object = value.object();
  if (object != nullptr && object->parts() == nullptr) return object->home->encloses(block);
  const Record* record = object != nullptr ? object->parts() : value.record();
  return record == nullptr ||
         std::ranges::all_of(record->fields, [&](const Field& f) { return parts_are_data(f.value, block); });
}

}  // namespace

Value transform(const Value& value, const std::function<ir::Value*(ir::Value*)>& replace, int new_axes) {
  if (const Tensor* tensor = value.tensor()) {
    Tensor result = tensor->with(replace(tensor->data));
    result.period = tensor->period;
    if (new_axes > 0) result.tags.emplace_back();
    for (std::size_t axis = new_axes < 0 ? 1 : 0; axis < tensor->tags.size(); ++axis) {
      result.tags.push_back(transform_fields(tensor->tags[axis], replace, new_axes));
    }
    trim_tags(result);
    return result;
  }
  if (const Record* record = value.record()) return transform_fields(*record, replace, new_axes);
  const Object* object = value.object();
  if (object == nullptr || object->parts() == nullptr) return value;
  return object->with_parts(transform_fields(*object->parts(), replace, new_axes), new_axes);
}

ir::Values leaves(const Value& value) {
  ir::Values found;
  transform(value, [&](ir::Value* leaf) { return found.emplace_back(leaf); });
  return found;
}

Value with_leaves(const Value& value, std::span<ir::Value* const> replacements, int new_axes) {
  std::size_t next = 0;
  return transform(value, [&](ir::Value*) { return replacements[next++]; }, new_axes);
}

bool is_data(const Value& value, const ir::Block* block) {
  if (const Record* record = value.record()) {
    return std::ranges::all_of(record->fields,
                               [&](const Field& field) { return is_data(field.value, block); });
  }
  const Object* object = value.object();
  return (object == nullptr || object->parts() != nullptr) && parts_are_data(value, block);
}

ir::Values shape_of(const Value& value) {
  if (const Tensor* tensor = value.tensor()) return tensor->data->shape;
  if (const Object* object = value.object()) return object->shape();
  const Record* record = value.record();
  if (record == nullptr || record->fields.empty()) return {};
  ir::Values common = shape_of(record->fields[0].value);
  const auto may_be_equal = [](const ir::Value* a, const ir::Value* b) {
    return a == b || !ir::constant_int(a) || !ir::constant_int(b);
  };
  for (const Field& field : std::span(record->fields).subspan(1)) {
    const ir::Values shape = shape_of(field.value);
    common.erase(std::ranges::mismatch(common, shape, may_be_equal).in1, common.end());
  }
  return common;
}

std::string describe_shape(std::span<ir::Value* const> shape) {
  std::vector<std::string> sizes;
  for (const ir::Value* size : shape) {
    const std::optional<std::int64_t> known = ir::constant_int(size);
    sizes.push_back(known ? std::to_string(*known) : "?");
  }
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string describe_unit(const Tensor& tensor) {
  constexpr std::array kKinds{"bool", "int", "real", "string"};
  if (tensor.unit && !tensor.unit->text.empty()) return tensor.unit->text;
  return tensor.dimension.is_none() ? kKinds[static_cast<std::size_t>(tensor.kind)]
                                    : tensor.dimension.symbol();
}

std::string describe(const Value& value) {
  if (const Tensor* tensor = value.tensor()) {
    return fmt::format("`{}{}`", describe_unit(*tensor),
                       tensor->rank() > 0 ? describe_shape(tensor->data->shape) : "");
  }
  if (const Record* record = value.record())
    return fmt::format("a record {{{}}}", fmt::join(record->names(), ", "));
  const Object* object = value.object();
  if (object == nullptr) return "`none`";
  return object->name().empty() ? "a " + object->kind()
                                : fmt::format("the {} `{}`", object->kind(), object->name());
}

}  // namespace bnm::elaborate
