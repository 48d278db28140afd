#include "compiler/elaborate/lists.h"

#include <algorithm>

#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/calls.h"

namespace bnm::elaborate {
namespace {

// A field or a member of a list is that of each element.
class List : public Object {
 public:
  List(Elaborator& e, ir::Value* count, Element element, Value example, bool is_written_out)
      : Object(e),
        count_(count),
        element_(std::move(element)),
        example_(std::move(example)),
        is_written_out_(is_written_out) {}

  [[nodiscard]] const Value& example() const { return example_; }
  [[nodiscard]] bool is_written_out() const { return is_written_out_; }
  [[nodiscard]] std::string kind() const override { return "list"; }
  [[nodiscard]] ir::Values shape() const override { return {count_}; }
  Value at(Elaborator& /*e*/, ir::Value* position) const override { return element_(position); }
  [[nodiscard]] std::vector<std::string> field_names() const override { return names_of(example_); }

  Value field(Elaborator& e, const std::string& name) const override {
    return collect(e, count_,
                   [&e, name, element = element_](ir::Value* k) { return field_of(e, element(k), name); });
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (!method_of(e, example_, name)) return std::nullopt;
    return make_function(
        e, name, [name, count = count_, element = element_](Elaborator& e, const Arguments& given) {
          return collect(e, count, [&e, name, element, given](ir::Value* k) {
            const bool splits =
                !given.empty() && !shape_of(given[0].value).empty() && given[0].value.tensor() != nullptr;
            if (splits) {
              e.fail("type-mismatch",
                     fmt::format("`{}` of a list takes one value for all its elements", name),
                     "write a comprehension over the list");
            }
            return call_member(e, element(k), name, given);
          });
        });
  }

 private:
  ir::Value* count_;
  Element element_;
  Value example_;
  bool is_written_out_;
};

Value on_either(Elaborator& e, ir::Value* condition, const Element& arm,
                const std::function<Value(const Value&)>& use) {
  const auto side = [&](bool first) {
    return [&e, arm, use, first] { return use(arm(e.ir.boolean(first))); };
  };
  return choose(e, condition, side(true), side(false));
}

class Choice : public Object {
 public:
  Choice(Elaborator& e, ir::Value* condition, Element arm, const Value& first, const Value& second)
      : Object(e),
        condition_(condition),
        arm_(std::move(arm)),
        kind_(kind_of(first)),
        callable_(elaborate::is_callable(first)) {
    const std::vector<std::string> others = names_of(second);
    for (const std::string& name : names_of(first)) {
      if (std::ranges::find(others, name) == others.end()) continue;
      names_.push_back(name);
      if (method_of(e, first, name)) methods_.push_back(name);
    }
    const ir::Values a = shape_of(first);
    const ir::Values b = shape_of(second);
    if (a == b && std::ranges::all_of(a, [&](const ir::Value* size) { return size->block->encloses(home); }))
      shape_ = a;
  }

  [[nodiscard]] std::string kind() const override { return kind_; }
  [[nodiscard]] bool is_callable() const override { return callable_; }
  [[nodiscard]] std::vector<std::string> field_names() const override { return names_; }
  [[nodiscard]] ir::Values shape() const override { return shape_; }

  Value call(Elaborator& e, const Arguments& arguments) const override {
    return on_either(e, condition_, arm_,
                     [&e, arguments](const Value& f) { return elaborate::call(e, f, arguments); });
  }
  Value field(Elaborator& e, const std::string& name) const override {
    return on_either(e, condition_, arm_,
                     [&e, name](const Value& value) { return field_of(e, value, name); });
  }
  Value at(Elaborator& e, ir::Value* position) const override {
    return on_either(e, condition_, arm_,
                     [&e, position](const Value& value) { return element_at(e, value, position); });
  }
  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (std::ranges::find(methods_, name) == methods_.end()) return std::nullopt;
    return make_function(e, name,
                         [name, condition = condition_, arm = arm_](Elaborator& e, const Arguments& given) {
                           return on_either(e, condition, arm, [&e, name, given](const Value& value) {
                             return call_member(e, value, name, given);
                           });
                         });
  }

 private:
  ir::Value* condition_;
  Element arm_;
  std::string kind_;
  bool callable_;
  std::vector<std::string> names_;
  std::vector<std::string> methods_;
  ir::Values shape_;
};

Value choose_between(Elaborator& e, const std::shared_ptr<const std::vector<Value>>& elements,
                     ir::Value* position, std::int64_t first, std::int64_t last) {
  if (last - first == 1) return (*elements)[first];
  const std::int64_t middle = (first + last) / 2;
  return choose(
      e, e.ir.apply(ir::Code::Less, {position, e.ir.integer(middle)}),
      [=, &e] { return choose_between(e, elements, position, first, middle); },
      [=, &e] { return choose_between(e, elements, position, middle, last); });
}

}  // namespace

Value make_list(Elaborator& e, ir::Value* count, Element element, const Value& example) {
  return std::make_shared<List>(e, count, std::move(element), example, false);
}

Value make_list(Elaborator& e, std::vector<Value> elements) {
  const auto all = std::make_shared<const std::vector<Value>>(std::move(elements));
  return std::make_shared<List>(
      e, e.ir.integer(std::ssize(*all)), [&e, all](ir::Value* k) { return choose_among(e, all, k); },
      all->front(), true);
}

const Value* list_example(const Value& value) {
  const auto* list = dynamic_cast<const List*>(value.object());
  return list != nullptr ? &list->example() : nullptr;
}

bool is_written_out(const Value& value) {
  const auto* list = dynamic_cast<const List*>(value.object());
  return list != nullptr && list->is_written_out();
}

Value choose_among(Elaborator& e, const std::shared_ptr<const std::vector<Value>>& elements,
                   ir::Value* position) {
  return choose_between(e, elements, position, 0, std::ssize(*elements));
}

Value defer_choice(Elaborator& e, ir::Value* condition, const Element& arm, const Value& first_example,
                   const Value& second_example) {
  // Samplers differ in their states, so a short loop over them is unrolled instead.
  if (kind_of(first_example) == "sampler" || kind_of(second_example) == "sampler") {
    e.fail(kNotConstant, "a sampler cannot be chosen while the program runs",
           "call `infer` in each branch, or choose by a `bool` or `string` param");
  }
  const Record* first = first_example.record();
  const Record* second = second_example.record();
  if (first == nullptr || second == nullptr) {
    return std::make_shared<Choice>(e, condition, arm, first_example, second_example);
  }
  Record chosen;
  for (const std::string& name : first->names()) {
    if (second->find(name) == nullptr) continue;
    chosen.set(name, on_either(e, condition, arm,
                               [&e, name](const Value& value) { return field_of(e, value, name); }));
  }
  return chosen;
}

}  // namespace bnm::elaborate
