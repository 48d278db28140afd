#include "compiler/elaborate/nesting.h"

#include "compiler/elaborate/convert.h"

namespace bnm::elaborate {
namespace {

using Visit = std::function<Value(const std::string& holder, const std::string& name, const Value& field)>;

// Replaces each field that is not a record. `holder` is the path of the record that holds it.
Value map_with_paths(const Value& value, const std::string& holder, const std::string& name,
                     const Visit& visit) {
  if (value.record() == nullptr) return visit(holder, name, value);
  Record result = *value.record();
  const std::string path = holder.empty() ? name : holder + "." + name;
  for (Field& field : result.fields) field.value = map_with_paths(field.value, path, field.name, visit);
  return result;
}

Value unnest(const PrimitiveCall& call) {
  Record holders;
  map_with_paths(call[0], "", "",
                 [&](const std::string& holder, const std::string& name, const Value& field) {
                   const Value* so_far = holders.find(holder);
                   Record fields = so_far != nullptr ? *so_far->record() : Record{};
                   fields.set(name, field);
                   holders.set(holder, fields);
                   return field;
                 });
  return holders;
}

Value renest(const PrimitiveCall& call) {
  const Record& holders = as_record(call.e, call[0], call.role(0));
  return map_with_paths(
      call[1], "", "", [&](const std::string& holder, const std::string& name, const Value& old) {
        const Value* fields = holders.find(holder);
        const Value* field =
            fields != nullptr ? as_record(call.e, *fields, call.role(0)).find(name) : nullptr;
        return field != nullptr ? *field : old;
      });
}

}  // namespace

void add_nesting_primitives(Primitives& table) {
  table["unnest"] = {"x", unnest};
  table["renest"] = {"holders, like", renest};
}

}  // namespace bnm::elaborate
