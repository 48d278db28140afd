// Primitives that set and read tags.
#include <algorithm>

#include "compiler/elaborate/angles.h"
#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {
namespace {

constexpr std::array kTagNames{"weight", "chain",    "trial",     "space",
                               "trials", "subtrial", "subtrials", "neuron"};

void require_valid(Elaborator& e, const Field& tag, ir::Value* length) {
  if (std::ranges::find(kTagNames, tag.name) == kTagNames.end()) {
    e.fail("unknown-field", fmt::format("there is no tag called `{}`", tag.name),
           "the tags are `weight`, `chain`, `trial` and `space`; other values can go beside the array in a "
           "record");
  }
  if (tag.value.is_none()) return;
  const std::string role = fmt::format("the tag `{}`", tag.name);
  if (tag.name == "space" && (tag.value.record() == nullptr || tag.value.record()->find("rank") == nullptr)) {
    e.fail("type-mismatch", fmt::format("{} must be a space, but it is {}", role, describe(tag.value)),
           "write it as `circle(360 deg)` or `interval(a, b)`");
  }
  if ((tag.name == "weight" || tag.name == "chain" || tag.name == "trial") &&
      as_tensor(e, tag.value, role).rank() != 1)
    e.fail("shape-mismatch", role + " must be a vector", "give one for each element of the first axis");
  if (is_per_element(tag, 0)) {
    require_same_size(e, length_of(e, tag.value, "a tag"), length, role + " has {} entries for {} elements",
                      "tags belong to the first axis");
  }
  if (tag.name == "weight" && e.context.in_user_code) call_standard(e, "_require_weights", {tag.value});
}

Value tag(const PrimitiveCall& call, Tensor array) {
  Elaborator& e = call.e;
  ir::Value* length = length_of(e, array, "what is tagged");
  array.tags.resize(std::max<std::size_t>(1, array.tags.size()));
  for (const Field& given : as_record(e, call[1], call.role(1)).fields) {
    require_valid(e, given, length);
    if (given.value.is_none()) {
      array.tags[0].erase(given.name);
    } else {
      array.tags[0].set(given.name, given.value);
    }
    if (given.name != "space") continue;
    const Value* period = given.value.is_none() ? nullptr : given.value.record()->find("period");
    array = with_period(e, array, period != nullptr ? *period : Value{});
  }
  trim_tags(array);
  return array;
}

// Rows that have a space of their own stay on it.
Value untag(const PrimitiveCall& /*call*/, Tensor array) {
  if (!array.tags.empty()) array.tags[0] = {};
  trim_tags(array);
  if (std::ranges::none_of(array.tags, [](const Record& tags) { return tags.find("space") != nullptr; }))
    array.period = nullptr;
  return array;
}

const Tensor* first_tensor(const Value& value) {
  const Record* record = value.record();
  return record != nullptr && !record->fields.empty() ? first_tensor(record->fields[0].value)
                                                      : value.tensor();
}

Value tags(const PrimitiveCall& call) {
  const Tensor* array = first_tensor(call[0]);
  if (array == nullptr) return Record{};
  Record found = array->tags.empty() ? Record{} : array->tags[0];
  const Tensor* period = call[0].tensor() != nullptr ? period_of(call.e, *array) : nullptr;
  if (period == nullptr) return found;
  // The period of a stacked space is known only row by row, so the value's own is put in its place.
  const Value* known = found.find("space");
  Record space = *(known != nullptr ? *known : call_standard(call.e, "_circle_of_draws", {*period})).record();
  space.set("period", *period);
  found.set("space", space);
  return found;
}

Value tagged_axis(const PrimitiveCall& call) {
  const Tensor* array = first_tensor(call[0]);
  if (array == nullptr || array->tags.empty()) return plain(call.e.ir.integer(-1));
  return plain(call.e.ir.integer(
      std::ranges::find_if(array->tags, [](const Record& on_axis) { return !on_axis.fields.empty(); }) -
      array->tags.begin()));
}

}  // namespace

void add_tag_primitives(Primitives& table) {
  table["tag"] = on_arrays("x, tags", tag);
  table["untag"] = on_arrays("x", untag);
  table["tags"] = {"x", tags};
  table["tagged_axis"] = {"x", tagged_axis};
  table["with_period"] = on_arrays("x, period", [](const PrimitiveCall& call, const Tensor& x) {
    return with_period(call.e, x, call[1]);
  });
}

}  // namespace bnm::elaborate
