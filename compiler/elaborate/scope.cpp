#include "compiler/elaborate/scope.h"

#include <ranges>

namespace bnm::elaborate {
namespace {

bool is_visible(const std::string& name) { return !name.empty() && name.front() != '%'; }

}  // namespace

Scope Scope::with(std::string_view name, Value value, bool is_mutable) const {
  Scope inner = *this;
  inner.head_ = std::make_shared<Node>(std::string(name), std::move(value), is_mutable, Barrier::None, head_);
  return inner;
}

Scope Scope::behind(Barrier barrier) const {
  Scope inner = *this;
  inner.head_ = std::make_shared<Node>("", Value{}, false, barrier, head_);
  return inner;
}

std::optional<Scope::Found> Scope::find(std::string_view name, bool (*accept)(const Value&)) const {
  Barrier behind = Barrier::None;
  for (const Node* node = head_.get(); node != nullptr; node = node->outer.get()) {
    behind = std::max(behind, node->barrier);
    if (node->name == name && (accept == nullptr || accept(node->value))) {
      return Found{&node->value, node->is_mutable, behind};
    }
  }
  return std::nullopt;
}

const Value& Scope::latest_mutable(std::string_view name) const {
  const Node* node = head_.get();
  while (!node->is_mutable || node->name != name) node = node->outer.get();
  return node->value;
}

Record Scope::since(const Scope& outer) const {
  std::vector<const Node*> nodes;
  for (const Node* node = head_.get(); node != outer.head_.get(); node = node->outer.get()) {
    if (is_visible(node->name)) nodes.push_back(node);
  }
  Record record;
  for (const Node* node : std::views::reverse(nodes)) record.set(node->name, node->value);
  return record;
}

std::vector<std::string> Scope::names() const {
  std::vector<std::string> all;
  for (const Node* node = head_.get(); node != nullptr; node = node->outer.get()) {
    if (is_visible(node->name)) all.push_back(node->name);
  }
  return all;
}

}  // namespace bnm::elaborate
