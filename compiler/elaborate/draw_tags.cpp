#include "compiler/elaborate/draw_tags.h"

#include <algorithm>

namespace bnm::elaborate {
namespace {

Record of_draws(Record tags) {
  std::erase_if(tags.fields, [](const Field& tag) { return tag.name != "weight" && tag.name != "chain"; });
  return tags;
}

// Of a record, those of the first field that has any.
Record draw_tags(const Value& value) {
  if (const Record* record = value.record()) {
    for (const Field& field : record->fields) {
      if (Record found = draw_tags(field.value); !found.fields.empty()) return found;
    }
  }
  if (value.tensor() == nullptr || value.tensor()->tags.empty()) return {};
  return of_draws(value.tensor()->tags[0]);
}

Value tagged(const Value& value, const Record& tags) {
  if (tags.fields.empty()) return value;
  if (const Record* record = value.record()) {
    Record result = *record;
    for (Field& field : result.fields) field.value = tagged(field.value, tags);
    return result;
  }
  if (value.tensor() == nullptr || !value.tensor()->tags.empty()) return value;
  Tensor result = *value.tensor();
  result.tags = {tags};
  return result;
}

}  // namespace

Value with_draw_tags(const Value& result, const Value& source) { return tagged(result, draw_tags(source)); }

Value with_shared_draw_tags(const Value& result, const Tensor& rows) {
  if (rows.tags.size() < 2) return result;
  Record tags = of_draws(rows.tags[1]);
  for (Field& tag : tags.fields) {
    const ir::Value* stacked = tag.value.tensor()->data;
    if (!stacked->is(ir::Code::Pack)) return result;
    const ir::Values& each = stacked->op->operands;
    if (each.empty() || std::ranges::count(each, each[0]) != std::ssize(each)) return result;
    tag.value = tag.value.tensor()->with(each[0]);
  }
  return tagged(result, tags);
}

}  // namespace bnm::elaborate
