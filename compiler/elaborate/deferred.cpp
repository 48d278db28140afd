#include "compiler/elaborate/deferred.h"

#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/convert.h"

namespace bnm::elaborate {
namespace {

using Pick = std::function<Value(const Value& table)>;

class Deferred : public Object {
 public:
  Deferred(const Elaborator& e, Value source, Value needed, Pick from_table, bool is_by_element)
      : Object(e),
        table(std::move(source)),
        columns(std::move(needed)),
        pick(std::move(from_table)),
        by_element(is_by_element) {}
  [[nodiscard]] std::string kind() const override { return "variable of an exact posterior"; }

  Value table;
  Value columns;
  Pick pick;
  bool by_element;           // Each element of a row reads one column,
  bool is_lined_up = false;  // which is the one in its place.
};

const Deferred* as_deferred(const Value& value) { return dynamic_cast<const Deferred*>(value.object()); }

Value make_table(Elaborator& e, const Value& table, const Value& columns, bool is_marginal = false) {
  return call_with(e, table, {columns, plain(e.ir.boolean(is_marginal))});
}

const ir::Value* weights_of(const Value& value) {
  if (const Record* record = value.record())
    return record->fields.empty() ? nullptr : weights_of(record->fields[0].value);
  const Tensor* array = value.tensor();
  const Value* weights = array != nullptr && !array->tags.empty() ? array->tags[0].find("weight") : nullptr;
  return weights != nullptr ? weights->tensor()->data : nullptr;
}

bool may_be_later_axis(const Value& argument) {
  return argument.tensor() != nullptr && ir::constant_int(argument.tensor()->data).value_or(0) != 0;
}

Value columns_of_all(Elaborator& e, const std::vector<const Deferred*>& parts) {
  Value columns = parts[0]->columns;
  for (const Deferred* part : std::span(parts).subspan(1)) {
    if (part->table.object() != parts[0]->table.object()) {
      e.fail("type-mismatch", "these variables belong to different posteriors",
             "take the mean or another summary of each first");
    }
    columns = call_standard(e, "append", {columns, part->columns});
  }
  return columns;
}

}  // namespace

Record defer(Elaborator& e, const Value& table, const Record& needs) {
  Record fields;
  for (const auto& [name, need] : needs.fields) {
    const bool by_element = as_constant_int(e, field_of(e, need, "by_element"), "`by_element`") != 0;
    const auto field = std::make_shared<Deferred>(
        e, table, field_of(e, need, "columns"),
        [&e, name](const Value& made) { return field_of(e, made, name); }, by_element);
    field->is_lined_up = by_element;
    fields.set(name, field);
  }
  return fields;
}

bool is_deferred(const Value& value) { return as_deferred(value) != nullptr; }

Value force(Elaborator& e, const Value& value) {
  const Deferred* deferred = as_deferred(value);
  return deferred != nullptr ? deferred->pick(make_table(e, deferred->table, deferred->columns)) : value;
}

Use use_by_function(std::string_view name) {
  constexpr std::array kMarginal{"mean", "var", "sd", "quantile", "median", "percentile", "mode"};
  return std::ranges::find(kMarginal, name) != kMarginal.end() ? Use::Marginal : Use::Joint;
}

Value with_deferred(Elaborator& e, const std::vector<Value>& values, const Kernel& apply, Use use) {
  std::vector<const Deferred*> parts;
  for (const Value& value : values) {
    if (const Deferred* deferred = as_deferred(value)) parts.push_back(deferred);
  }
  if (parts.empty()) return apply(values);
  const Value& source = parts[0]->table;
  const Value columns = columns_of_all(e, parts);
  const Pick pick = [values, apply](const Value& table) {
    std::vector<Value> made = values;
    for (Value& value : made) {
      if (const Deferred* deferred = as_deferred(value)) value = deferred->pick(table);
    }
    return apply(made);
  };
  const bool by_element = parts.size() == 1 && parts[0]->by_element;
  const bool is_marginal = use == Use::Marginal && by_element && !shape_of(columns).empty() &&
                           std::ranges::none_of(values, may_be_later_axis);

  if (use == Use::Elementwise) {
    // The result keeps the weights. This only finds its errors, so the table may be of any size.
    const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
    pick(make_table(e, source, columns));
  } else {
    const Value table = make_table(e, source, columns, is_marginal);
    Value result = pick(table);
    if (weights_of(result) != weights_of(table)) return result;
  }
  return std::make_shared<Deferred>(e, source, columns, pick, by_element && use == Use::Elementwise);
}

Value with_deferred_subscripts(Elaborator& e, const std::vector<Value>& values, const Subscripts& subscripts,
                               const Kernel& apply) {
  const Deferred* array = as_deferred(values[0]);
  const Subscript& rows = subscripts.front();
  if (array == nullptr || !rows.is_slice || !rows.first.is_none() || !rows.last.is_none() ||
      std::ranges::count_if(values, is_deferred) > 1) {
    return with_deferred(e, values, apply);
  }
  if (!array->is_lined_up) return with_deferred(e, values, apply, Use::Elementwise);
  const Value columns = select(e, array->columns, {subscripts.begin() + 1, subscripts.end()});
  const Pick pick = [values, apply, whole = array->pick](const Value& table) {
    std::vector<Value> made = values;
    made[0] = whole(table);
    return apply(made);
  };
  const auto part = std::make_shared<Deferred>(e, array->table, columns, pick, true);
  part->is_lined_up = true;
  return part;
}

}  // namespace bnm::elaborate
