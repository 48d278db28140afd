#include "compiler/passes/dependences.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/passes/hazards.h"
#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

Dependences::Dependences(const Block& block) : nodes_(block.ops.size()) {
  for (int k = 0; k < std::ssize(nodes_); ++k) {
    nodes_[k].group = k;
    nodes_[k].members = {k};
  }
  add_uses(block);
  add_guards(block);
  add_overwrites(block);
}

void Dependences::add_edge(int earlier, int later, bool is_turnwise) {
  std::vector<Edge>& edges = nodes_[earlier].edges;
  if (!edges.empty() && edges.back().later == later) {
    edges.back().is_turnwise = edges.back().is_turnwise && is_turnwise;
  } else {
    edges.push_back({later, is_turnwise});
    nodes_[later].earlier.push_back(earlier);
  }
}

void Dependences::add_uses(const Block& block) {
  std::unordered_map<const Op*, int> places;
  for (int k = 0; k < std::ssize(block.ops); ++k) {
    const Op& op = *block.ops[k];
    places.emplace(&op, k);
    const Value* index = op.code == Code::Loop ? op.blocks.front()->parameters.front() : nullptr;
    std::vector<int>& producers = nodes_[k].producers;
    for_each_use(op, [&](const Value* value, const Op& user) {
      if (value->block != &block || value->op == nullptr) return;
      const bool is_turnwise = user.code == Code::Index && user.operands[1] == index && is_collected(value);
      add_edge(places.at(value->op), k, is_turnwise);
      if (is_turnwise) producers.push_back(places.at(value->op));
    });
    std::ranges::sort(producers, std::greater{});
  }
  for (const Value* yield : block.yields) {
    if (const auto maker = places.find(yield->op); maker != places.end())
      nodes_[maker->second].is_yielded = true;
  }
}

void Dependences::add_guards(const Block& block) {
  std::optional<int> bounds;  // The last guard of bounds, which follows all the others.
  std::vector<int> others;
  for (int k = 0; k < std::ssize(block.ops); ++k) {
    const Op& op = *block.ops[k];
    const Hazards risks = hazards(op);
    const bool is_bounds = guards_bounds(op);
    if (bounds && (is_bounds || risks.needs_bounds || risks.may_spin)) add_edge(*bounds, k, false);
    if (risks.may_spin) {
      for (const int guard : others) add_edge(guard, k, true);
    }
    if (is_bounds) {
      bounds = k;
    } else if (is_guard(op)) {
      others.push_back(k);
    }
  }
}

// An array that is read after it is updated has to be copied, so its readers stay ahead of the update.
void Dependences::add_overwrites(const Block& block) {
  std::unordered_map<const Value*, std::vector<int>> readers;
  for (int k = 0; k < std::ssize(block.ops); ++k) {
    for_each_use(*block.ops[k], [&](const Value* value, const Op& user) {
      if (value->rank() == 0) return;
      std::vector<int>& earlier = readers[viewed(value)];
      const auto written = written_operands(user);
      if (user.blocks.size() < 2 && std::ranges::find(written, value) != written.end()) {
        for (const int reader : earlier) {
          if (reader != k) add_edge(reader, k, false);
        }
        earlier.clear();
      } else if (earlier.empty() || earlier.back() != k) {
        earlier.push_back(k);
      }
    });
  }
}

bool Dependences::feeds_only(int group, int reader) const {
  return std::ranges::all_of(members(group), [&](int member) {
    return !nodes_[member].is_yielded && std::ranges::all_of(nodes_[member].edges, [&](const Edge& edge) {
      return group_of(edge.later) == group || group_of(edge.later) == reader;
    });
  });
}

bool Dependences::can_join(int a, int b, int latest) {
  return !must_finish_before(a, b, latest) && !must_finish_before(b, a, latest);
}

// The search is short, since it covers only what lies between a producer and its consumer.
bool Dependences::must_finish_before(int from, int to, int latest, bool by_turns) {
  nodes_[from].visit = ++visits_;
  for (std::vector<int> pending{from}; !pending.empty();) {
    const int group = pending.back();
    pending.pop_back();
    for (const int member : members(group)) {
      for (const Edge& edge : nodes_[member].edges) {
        const int next = group_of(edge.later);
        if (next == to && (group != from || !edge.is_turnwise || !by_turns)) return true;
        if (next == to || edge.later > latest || nodes_[next].visit == visits_) continue;
        nodes_[next].visit = visits_;
        pending.push_back(next);
      }
    }
  }
  return false;
}

void Dependences::join(int a, int b) {
  if (b < a) std::swap(a, b);
  std::vector<int>& joined = nodes_[a].members;
  for (const int member : members(b)) nodes_[member].group = a;
  const auto middle = joined.insert(joined.end(), members(b).begin(), members(b).end());
  std::inplace_merge(joined.begin(), middle, joined.end());
}

void Dependences::read_carries_first(const Block& body) {
  std::unordered_map<const Value*, int> makers;
  for (int k = 0; k < body.owner->loop.carries; ++k) {
    if (body.yields[k]->rank() == 0) continue;
    const auto maker = std::ranges::find(body.ops, first_in(body, body.yields[k])->op);
    if (maker != body.ops.end())
      makers.emplace(body.parameters[k + 1], group_of(static_cast<int>(maker - body.ops.begin())));
  }
  const int last = static_cast<int>(body.ops.size()) - 1;
  for (int k = 0; k <= last && !makers.empty(); ++k) {
    for_each_use(*body.ops[k], [&](const Value* value, const Op&) {
      const auto maker = makers.find(viewed(value));
      if (maker == makers.end() || maker->second >= group_of(k)) return;
      if (!must_finish_before(maker->second, group_of(k), last, false)) add_edge(k, maker->second, false);
    });
  }
}

// Each group goes where its first member was, and pulls ahead of itself only what the others need.
// Nothing needs an Output, so those keep their order.
std::vector<int> Dependences::schedule() const {
  enum class State : std::uint8_t { Waiting, Opened, Placed };
  std::vector<State> states(nodes_.size(), State::Waiting);
  std::vector<int> order;
  std::vector<int> pending;
  for (int k = static_cast<int>(nodes_.size()) - 1; k >= 0; --k) pending.push_back(group_of(k));
  while (!pending.empty()) {
    const int group = pending.back();
    if (states[group] != State::Waiting) {
      pending.pop_back();
      if (states[group] == State::Opened) order.push_back(group);
      states[group] = State::Placed;
      continue;
    }
    states[group] = State::Opened;
    const std::ptrdiff_t first = std::ssize(pending);
    for (const int member : members(group)) {
      for (const int earlier : nodes_[member].earlier) {
        if (states[group_of(earlier)] == State::Waiting) pending.push_back(group_of(earlier));
      }
    }
    std::sort(pending.begin() + first, pending.end(), std::greater{});
  }
  return order;
}

}  // namespace bnm::passes
