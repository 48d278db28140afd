#include "compiler/elaborate/scope.h"

#include <ranges>
#include <unordered_map>

namespace bnm::elaborate {
namespace {

bool is_visible(const std::string& name) { return !name.empty() && name.front() != '%'; }

}  // namespace

// As in a Fenwick tree, the node at depth d can index the last (lowest set bit of d) nodes, so that a search
// of a long block takes a logarithmic time. It does so once enough searches have passed to repay that.
struct Scope::Node {
  struct Place {
    const Node* node = nullptr;
    Barrier behind = Barrier::None;  // The greatest on the way to it.
  };
  struct Index {
    std::unordered_map<std::string_view, Place> innermost;
    Place beyond;
  };

  Node(std::string_view bound, Value held, bool may_change, Barrier kind, std::shared_ptr<const Node> around)
      : name(bound),
        value(std::move(held)),
        is_mutable(may_change),
        barrier(kind),
        depth(around ? around->depth + 1 : 1),
        outer(std::move(around)) {}

  // The next node that may have the name.
  [[nodiscard]] Place towards(std::string_view wanted) const {
    constexpr unsigned kLeastIndexed = 64;
    constexpr int kSearchesBeforeIndex = 16;
    if (depth % kLeastIndexed != 0 || (!index && ++searches < kSearchesBeforeIndex)) return {outer.get()};
    if (!index) build_index();
    const auto found = index->innermost.find(wanted);
    return found != index->innermost.end() ? found->second : index->beyond;
  }

  void build_index() const {
    index = std::make_unique<Index>(Index{.beyond = {outer.get()}});
    Place& place = index->beyond;
    for (unsigned left = (depth & -depth) - 1; left > 0; --left) {
      index->innermost.emplace(place.node->name, place);
      place = {place.node->outer.get(), std::max(place.behind, place.node->barrier)};
    }
  }

  std::string name;  // Empty for a barrier. One that starts with `%` is the compiler's own.
  Value value;
  bool is_mutable;
  Barrier barrier;
  unsigned depth;
  std::shared_ptr<const Node> outer;
  mutable int searches = 0;
  mutable std::unique_ptr<Index> index;
};

Scope Scope::with(std::string_view name, Value value, bool is_mutable) const {
  Scope inner = *this;
  inner.head_ =
      std::make_shared<Node>(name, std::move(value), is_mutable, Barrier::None, std::move(inner.head_));
  return inner;
}

Scope Scope::behind(Barrier barrier) const {
  Scope inner = *this;
  inner.head_ = std::make_shared<Node>("", Value{}, false, barrier, std::move(inner.head_));
  return inner;
}

std::optional<Scope::Found> Scope::find(std::string_view name, bool (*accept)(const Value&)) const {
  Barrier behind = Barrier::None;
  for (const Node* node = head_.get(); node != nullptr;) {
    behind = std::max(behind, node->barrier);
    // The first letters settle most comparisons without a call.
    const bool matches =
        node->name.size() == name.size() && name.starts_with(node->name[0]) && node->name == name;
    if (matches && (accept == nullptr || accept(node->value)))
      return Found{&node->value, node->is_mutable, behind};
    const Node::Place next = node->towards(name);
    behind = std::max(behind, next.behind);
    node = next.node;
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
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Node* node : std::views::reverse(nodes)) {
    const auto [place, is_new] = places.emplace(node->name, record.fields.size());
    if (is_new) record.fields.push_back({node->name});
    record.fields[place->second].value = node->value;
  }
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
