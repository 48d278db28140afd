#include "compiler/dynamics/view.h"

#include "compiler/dynamics/network.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;

class View : public Object {
 public:
  View(const Elaborator& e, Part& part, std::function<Value(Member&)> read, bool reads_one)
      : Object(e), selection{&part}, read_(std::move(read)), reads_one_(reads_one) {}

  [[nodiscard]] std::string kind() const override {
    if (selection.part->kind == Part::Kind::Circuit) return "inner circuit";
    return selection.part->kind == Part::Kind::Group ? "group" : "connection";
  }
  [[nodiscard]] std::string name() const override {
    return selection.part->statement != nullptr ? selection.part->statement->name : "";
  }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names;
    for (const Member* member : selection.part->fields()) {
      if (!member->name.starts_with('%')) names.push_back(member->name);
    }
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    const Value all = uncut(e, name);
    return selection.first != nullptr ? select(e, all, subscripts_of(e, selection)) : all;
  }

  std::optional<Value> with_field(Elaborator& e, const std::string& name, const Value& value) const override {
    const Value* all = assigned.find(name);
    if (all == nullptr) return std::nullopt;
    auto changed = std::make_shared<View>(*this);
    if (all->object() != nullptr) {
      changed->assigned.set(name, value);
    } else {
      changed->assigned.set(name, replace(e, *all, subscripts_of(e, selection), value));
    }
    return changed;
  }

  [[nodiscard]] ir::Values shape() const override {
    ir::Value* count = selection.first != nullptr ? selection.count : selection.part->count;
    return count != nullptr && !reads_one_ ? ir::Values{count} : ir::Values{};
  }

  Value at(Elaborator& e, ir::Value* position) const override { return slice(e, position, nullptr).value(); }

  std::optional<Value> slice(Elaborator& e, ir::Value* first, ir::Value* count) const override {
    auto some = std::make_shared<View>(*this);
    some->selection.first =
        selection.first != nullptr ? e.ir.apply(ir::Code::Add, {first, selection.first}) : first;
    some->selection.count = count;
    return some;
  }

  [[nodiscard]] const Record* parts() const override { return assigned.fields.empty() ? nullptr : &assigned; }
  [[nodiscard]] const void* form() const override {
    return assigned.fields.empty() ? static_cast<const void*>(this) : selection.part;
  }
  [[nodiscard]] Value with_parts(Record parts, int /*new_axes*/) const override {
    auto changed = std::make_shared<View>(*this);
    changed->assigned = std::move(parts);
    return changed;
  }

  Selection selection;
  Record assigned;  // The states that the present block assigns, as they stand.

 private:
  Value uncut(Elaborator& e, const std::string& name) const {
    if (const Value* value = assigned.find(name)) return *value;
    Value value = read_(*selection.part->find_field(name));
    if (value.is_none() && !shape().empty()) {
      e.fail("type-mismatch", fmt::format("`{}` is not an array over {}", name, selection.part->title()),
             "only numbers of a fixed shape can be read from outside");
    }
    return value;
  }

  std::function<Value(Member&)> read_;
  bool reads_one_;
};

}  // namespace

Value view_of(Moment& moment, Part& part) {
  ++moment.network.views_made;
  return std::make_shared<View>(
      moment.network.e, part, [&moment, &part](Member& member) { return moment.whole(part, member); }, false);
}

Value view_of_one(const Elaborator& e, Part& group, std::function<Value(Member&)> read) {
  return std::make_shared<View>(e, group, std::move(read), true);
}

std::optional<Selection> selection_of(const Value& value) {
  const auto* view = dynamic_cast<const View*>(value.object());
  return view != nullptr ? std::optional(view->selection) : std::nullopt;
}

Subscripts subscripts_of(Elaborator& e, const Selection& some) {
  if (some.first == nullptr) return {};
  if (some.count == nullptr) return {{.first = plain(some.first)}};
  return {{{}, true, plain(some.first), plain(e.ir.apply(ir::Code::Add, {some.first, some.count}))}};
}

Value make_assignable(Elaborator& e, const Value& view, std::span<const std::string> path) {
  if (path.empty()) return view;
  auto changed = std::make_shared<View>(dynamic_cast<const View&>(*view.object()));
  changed->assigned.set(path[0], make_assignable(e, field_of(e, view, path[0]), path.subspan(1)));
  return changed;
}

}  // namespace bnm::dynamics
