#include "compiler/elaborate/deferred.h"

#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/convert.h"

namespace bnm::elaborate {
namespace {

using Keys = std::set<std::string>;

class Deferred : public Object {
 public:
  Deferred(const Elaborator& e, Value source, Keys needed, std::function<Value(const Value&)> from_table)
      : Object(e), table(std::move(source)), keys(std::move(needed)), pick(std::move(from_table)) {}
  [[nodiscard]] std::string kind() const override { return "variable of an exact posterior"; }

  Value table;
  Keys keys;
  std::function<Value(const Value& table)> pick;
};

const Deferred* as_deferred(const Value& value) { return dynamic_cast<const Deferred*>(value.object()); }

Value make_table(Elaborator& e, const Value& table, const Keys& keys) {
  return call_with(e, table, {make_strings(e, {keys.begin(), keys.end()})});
}

const ir::Value* weights_of(const Value& value) {
  if (const Record* record = value.record())
    return record->fields.empty() ? nullptr : weights_of(record->fields[0].value);
  const Tensor* array = value.tensor();
  const Value* weights = array != nullptr && !array->tags.empty() ? array->tags[0].find("weight") : nullptr;
  return weights != nullptr ? weights->tensor()->data : nullptr;
}

}  // namespace

Record defer(Elaborator& e, const Value& table, const Record& needs) {
  Record columns;
  for (const auto& [name, keys] : needs.fields) {
    Keys needed;
    const std::int64_t count =
        as_constant_int(e, plain(length_of(e, keys, "the keys")), "the number of keys");
    for (std::int64_t k = 0; k < count; ++k)
      needed.insert(as_constant_string(e, element_at(e, keys, e.ir.integer(k)), "a key"));
    columns.set(name, std::make_shared<Deferred>(e, table, std::move(needed), [&e, name](const Value& made) {
                  return field_of(e, made, name);
                }));
  }
  return columns;
}

bool is_deferred(const Value& value) { return as_deferred(value) != nullptr; }

Value force(Elaborator& e, const Value& value) {
  const Deferred* deferred = as_deferred(value);
  return deferred != nullptr ? deferred->pick(make_table(e, deferred->table, deferred->keys)) : value;
}

Value with_deferred(Elaborator& e, const std::vector<Value>& values, const Kernel& use) {
  const auto first = std::ranges::find_if(values, is_deferred);
  if (first == values.end()) return use(values);
  const Value& source = as_deferred(*first)->table;
  Keys keys;
  for (const Value& value : values) {
    const Deferred* deferred = as_deferred(value);
    if (deferred == nullptr) continue;
    if (deferred->table.object() != source.object()) {
      e.fail("type-mismatch", "these variables belong to different posteriors",
             "take the mean or another summary of each first");
    }
    keys.insert(deferred->keys.begin(), deferred->keys.end());
  }
  const auto pick = [values, use](const Value& table) {
    std::vector<Value> made = values;
    for (Value& value : made) {
      if (const Deferred* deferred = as_deferred(value)) value = deferred->pick(table);
    }
    return use(made);
  };
  const Value table = make_table(e, source, keys);
  Value result = pick(table);
  if (weights_of(result) != weights_of(table)) return result;
  return std::make_shared<Deferred>(e, source, std::move(keys), pick);
}

}  // namespace bnm::elaborate
