// Exact inference in a product of tables, by summing out one axis at a time (variable elimination), in logs.
// Each extern starts with `sizes`, the length of each axis; `widths`, the number of places that each table
// has in `scopes`; and `scopes`, the axes of all tables end to end, with -1 in unused places. Tables are
// row-major.
#include <array>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

using std::int64_t;
using Axes = std::vector<int64_t>;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

template <class Element>
std::span<Element> vector_of(const Operand& operand) {
  return {static_cast<Element*>(operand.data), static_cast<std::size_t>(operand.shape[0])};
}

struct Table {
  Axes axes;
  std::vector<double> logs;
};

// The step that sums out the last of its table's axes. The others are all summed out later, or kept.
struct Step {
  Table conditional;  // Of the last axis, given the others.
  std::vector<Table> factors;

  [[nodiscard]] int64_t axis() const { return conditional.axes.back(); }
  [[nodiscard]] Axes others() const { return {conditional.axes.begin(), conditional.axes.end() - 1}; }
};

class Contraction {
 public:
  Contraction(const Operand* arguments, std::span<const int64_t> kept)
      : sizes_(vector_of<const int64_t>(arguments[0])) {
    for (const int64_t axis : std::set(kept.begin(), kept.end())) {
      if (axis >= 0) kept_.push_back(axis);
    }
    const int64_t* scope = vector_of<const int64_t>(arguments[2]).data();
    for (const int64_t width : vector_of<const int64_t>(arguments[1])) {
      Axes& axes = scopes_.emplace_back(scope, scope + width);
      std::erase(axes, -1);
      scope += width;
    }
    plan();
  }

  // Each axis's stride in the table of those kept, the cells of that table, and those of the largest on the
  // way. An axis that is not kept has a stride beyond the last cell.
  void describe(std::span<double> found) const {
    std::ranges::fill(found, cells(kept_));
    for (auto axis = kept_.begin(); axis != kept_.end(); ++axis)
      found[*axis] = cells(std::span(axis + 1, kept_.end()));
    for (const Step& step : steps_) found.back() = std::max(found.back(), cells(step.conditional.axes));
  }

  // The log probabilities of the kept axes. They are NaN if no state is possible.
  Table eliminate(const double* logs) {
    std::vector<Table> left;
    const auto file = [&](Table table) {
      const std::size_t turn = first_turn(table.axes);
      (turn < steps_.size() ? steps_[turn].factors : left).push_back(std::move(table));
    };
    for (const Axes& axes : scopes_) {
      const auto count = static_cast<std::size_t>(cells(axes));
      file({axes, {logs, logs + count}});
      logs += count;
    }
    for (Step& step : steps_) {
      step.conditional = product(std::exchange(step.factors, {}), step.conditional.axes);
      Table total = marginal(step.conditional, step.others());
      visit(step.conditional, total, [](double& joint, double sum) { joint -= sum > kImpossible ? sum : 0; });
      // Scaling each sum keeps the logs of a long chain small, and so accurate.
      const double highest = std::ranges::max(total.logs);
      for (double& log : total.logs) log -= highest;
      file(std::move(total));
    }
    Table joint = product(left, kept_);
    const double total = marginal(joint, {}).logs[0];
    for (double& log : joint.logs) log -= total;
    return joint;
  }

  // After eliminating all: calls `found` with the log probabilities of each axis alone.
  void find_marginals(const auto& found) {
    for (Step& step : std::views::reverse(steps_)) {
      // The step that took this one's sum has all its other axes, and by now holds their joint table.
      if (const Axes others = step.others(); !others.empty()) {
        Table given = marginal(steps_[first_turn(others)].conditional, others);
        visit(step.conditional, given, [](double& joint, double rest) { joint += rest; });
      }
      found(step.axis(), marginal(step.conditional, {step.axis()}).logs);
    }
  }

  // After eliminating all: sets each axis to its likeliest value given those set before, and gives the log
  // probability of the whole state.
  double choose_state(std::span<double> state) const {
    double total = 0;
    for (const Step& step : std::views::reverse(steps_)) {
      int64_t row = 0;
      for (const int64_t axis : step.others()) row = (row * sizes_[axis]) + std::llround(state[axis]);
      const int64_t size = sizes_[step.axis()];
      const auto logs = std::span(step.conditional.logs).subspan(row * size, size);
      const auto best = std::ranges::max_element(logs);
      state[step.axis()] = static_cast<double>(best - logs.begin());
      total += *best;
    }
    return total;
  }

 private:
  [[nodiscard]] double cells(const auto& axes) const {
    double count = 1;
    for (const int64_t axis : axes) count *= static_cast<double>(sizes_[axis]);
    return count;
  }

  // Takes next the axis whose removal leaves the smallest table.
  void plan() {
    std::vector<std::set<int64_t>> neighbours(sizes_.size());
    const auto connect = [&](const Axes& axes, int64_t axis) {
      neighbours[axis].insert(axes.begin(), axes.end());
      neighbours[axis].erase(axis);
    };
    for (const Axes& axes : scopes_) {
      for (const int64_t axis : axes) connect(axes, axis);
    }
    const auto entry = [&](int64_t axis) { return std::pair(cells(neighbours[axis]), axis); };
    std::set<std::pair<double, int64_t>> waiting;
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) waiting.insert(entry(axis));
    for (const int64_t axis : kept_) waiting.erase(entry(axis));
    turns_.assign(sizes_.size(), sizes_.size());
    while (!waiting.empty()) {
      const int64_t axis = waiting.extract(waiting.begin()).value().second;
      Axes axes(neighbours[axis].begin(), neighbours[axis].end());
      turns_[axis] = steps_.size();
      steps_.push_back({{axes}});
      steps_.back().conditional.axes.push_back(axis);
      if (cells(axes) > kHopeless) return;
      for (const int64_t other : axes) {
        const bool waits = waiting.erase(entry(other)) > 0;
        connect(axes, other);
        neighbours[other].erase(axis);
        if (waits) waiting.insert(entry(other));
      }
    }
  }

  // The first step that sums out one of these axes, or beyond the last step if none does.
  [[nodiscard]] std::size_t first_turn(const Axes& axes) const {
    std::size_t first = sizes_.size();
    for (const int64_t axis : axes) first = std::min(first, turns_[axis]);
    return first;
  }

  // Calls `use` on each cell of `whole`, with the cell of `part`, whose axes are among its own.
  void visit(auto& whole, auto& part, const auto& use) const {
    std::vector<std::array<int64_t, 2>> walk;
    for (const int64_t axis : whole.axes) {
      const auto found = std::ranges::find(part.axes, axis);
      const double stride = found == part.axes.end() ? 0 : cells(std::span(found + 1, part.axes.end()));
      walk.push_back({sizes_[axis], static_cast<int64_t>(stride)});
    }
    auto* cell = whole.logs.data();
    along(walk, part.logs.data(), [&](auto& other) { use(*cell++, other); });
  }

  // `walk` has a length and a stride for each axis.
  static void along(std::span<const std::array<int64_t, 2>> walk, auto* first, const auto& use) {
    if (walk.empty()) return use(*first);
    for (int64_t k = 0; k < walk[0][0]; ++k) along(walk.subspan(1), first + (k * walk[0][1]), use);
  }

  [[nodiscard]] Table filled(const Axes& axes, double log) const {
    return {axes, std::vector(static_cast<std::size_t>(cells(axes)), log)};
  }

  [[nodiscard]] Table product(const std::vector<Table>& factors, const Axes& axes) const {
    Table whole = filled(axes, 0);
    for (const Table& factor : factors) visit(whole, factor, [](double& cell, double log) { cell += log; });
    return whole;
  }

  [[nodiscard]] Table marginal(const Table& whole, const Axes& axes) const {
    Table total = filled(axes, kImpossible);
    visit(whole, total, [](double log, double& sum) {
      sum = sum == kImpossible ? log : std::max(sum, log) + std::log1p(std::exp(-std::abs(sum - log)));
    });
    return total;
  }

  static constexpr double kHopeless = 1e12;  // No such table can be made, so planning stops there.

  std::span<const int64_t> sizes_;
  Axes kept_;
  std::vector<Axes> scopes_;
  std::vector<Step> steps_;
  std::vector<std::size_t> turns_;  // The step that sums out each axis.
};

const double* logs_of(const Operand* arguments) { return static_cast<const double*>(arguments[3].data); }

void as_probabilities(std::span<const double> logs, double* out) {
  std::ranges::transform(logs, out, [](double log) { return std::exp(log); });
}

bool plan_tables(const Operand* arguments, const Operand& result) {
  Contraction(arguments, vector_of<const int64_t>(arguments[3])).describe(vector_of<double>(result));
  return true;
}

bool joint_table(const Operand* arguments, const Operand& result) {
  Contraction contraction(arguments, vector_of<const int64_t>(arguments[4]));
  as_probabilities(contraction.eliminate(logs_of(arguments)).logs, static_cast<double*>(result.data));
  return true;
}

// A row for each axis, padded with zeros.
bool marginal_tables(const Operand* arguments, const Operand& result) {
  Contraction contraction(arguments, {});
  contraction.eliminate(logs_of(arguments));
  auto* rows = static_cast<double*>(result.data);
  std::fill_n(rows, result.shape[0] * result.shape[1], 0);
  contraction.find_marginals(
      [&](int64_t axis, const auto& logs) { as_probabilities(logs, rows + (axis * result.shape[1])); });
  return true;
}

// The value of each axis, and then the log probability of them all.
bool likely_state(const Operand* arguments, const Operand& result) {
  Contraction contraction(arguments, {});
  if (std::isnan(contraction.eliminate(logs_of(arguments)).logs[0])) return false;
  const std::span state = vector_of<double>(result);
  state.back() = contraction.choose_state(state);
  return true;
}

constexpr std::array kExterns{
    Extern{"plan_tables", "(int[V], int[F], int[S], int[K], int) -> real[count]",
           nan_on_failure<1, plan_tables>, true},
    Extern{"joint_table", "(int[V], int[F], int[S], real[T], int[K], int) -> real[cells]",
           nan_on_failure<1, joint_table>, true},
    Extern{"marginal_tables", "(int[V], int[F], int[S], real[T], int) -> real[V, most]",
           nan_on_failure<2, marginal_tables>, true},
    Extern{"likely_state", "(int[V], int[F], int[S], real[T], int) -> real[count]",
           nan_on_failure<1, likely_state>, true},
};

}  // namespace

std::span<const Extern> contraction_externs() { return kExterns; }

}  // namespace bnm::runtime
