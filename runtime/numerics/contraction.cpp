// Sums a product of tables over some of their axes, one axis at a time (variable elimination), in logs.
// `sizes` has each axis's length, row f of `scopes` is 1 at the axes of table f, and `kept` is 1 at those of
// the result. Tables are row-major, with their axes in order.
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

using std::int64_t;
using Axes = std::set<int64_t>;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

struct Table {
  Axes axes;
  std::vector<double> logs;
};

class Contraction {
 public:
  explicit Contraction(const Operand* arguments)
      : sizes_(static_cast<const int64_t*>(arguments[0].data), arguments[0].shape[0]) {
    const auto* marks = static_cast<const int64_t*>(arguments[1].data);
    for (int64_t f = 0; f < arguments[1].shape[0]; ++f)
      tables_.push_back({marked(marks + (f * std::ssize(sizes_)))});
    kept_ = marked(static_cast<const int64_t*>(arguments[2].data));
  }

  // The cells of the largest table on the way. It works out the order, and touches no values.
  double largest() {
    double most = cells(kept_);
    for (const Table& table : tables_) most = std::max(most, cells(table.axes));
    eliminate([&](const std::vector<Table>&, const Axes& axes, int64_t) {
      most = std::max(most, cells(axes));
      return std::vector<double>{};
    });
    return most;
  }

  bool contract(std::span<const double> logs, std::span<double> result) {
    for (Table& table : tables_) {
      if (cells(table.axes) > static_cast<double>(logs.size())) return false;
      const auto count = static_cast<std::size_t>(cells(table.axes));
      table.logs.assign(logs.begin(), logs.begin() + static_cast<std::ptrdiff_t>(count));
      logs = logs.subspan(count);
    }
    if (cells(kept_) != static_cast<double>(result.size())) return false;
    eliminate([&](const std::vector<Table>& joined, const Axes& axes, int64_t summed) {
      return combine(joined, axes, summed);
    });
    std::ranges::copy(combine(tables_, kept_, -1), result.begin());
    return true;
  }

 private:
  [[nodiscard]] Axes marked(const int64_t* marks) const {
    Axes axes;
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) {
      if (marks[axis] != 0) axes.insert(axis);
    }
    return axes;
  }

  [[nodiscard]] double cells(const Axes& axes) const {
    double count = 1;
    for (const int64_t axis : axes) count *= static_cast<double>(std::max<int64_t>(sizes_[axis], 0));
    return count;
  }

  [[nodiscard]] Axes neighbours(int64_t axis) const {
    Axes all;
    for (const Table& table : tables_) {
      if (table.axes.contains(axis)) all.insert(table.axes.begin(), table.axes.end());
    }
    all.erase(axis);
    return all;
  }

  // Takes next the axis whose removal leaves the smallest table.
  void eliminate(const auto& sum_out) {
    Axes left;
    for (int64_t axis = 0; axis < std::ssize(sizes_); ++axis) {
      if (!kept_.contains(axis)) left.insert(axis);
    }
    while (!left.empty()) {
      const int64_t axis = std::ranges::min(left, {}, [&](int64_t each) { return cells(neighbours(each)); });
      left.erase(axis);
      const Axes axes = neighbours(axis);
      const auto touching = std::ranges::stable_partition(
          tables_, [&](const Table& table) { return !table.axes.contains(axis); });
      const std::vector<Table> joined(std::make_move_iterator(touching.begin()),
                                      std::make_move_iterator(touching.end()));
      tables_.erase(touching.begin(), touching.end());
      tables_.push_back({axes, sum_out(joined, axes, axis)});
    }
  }

  [[nodiscard]] int64_t stride(const Table& table, int64_t axis) const {
    if (!table.axes.contains(axis)) return 0;
    return static_cast<int64_t>(cells({table.axes.upper_bound(axis), table.axes.end()}));
  }

  // The product of the tables over `axes`, summed over one further axis unless that is -1.
  [[nodiscard]] std::vector<double> combine(const std::vector<Table>& tables, const Axes& axes,
                                            int64_t summed) const {
    std::vector<double> total(static_cast<std::size_t>(cells(axes)), kImpossible);
    std::vector<double> product(total.size());
    for (int64_t value = 0; value < (summed < 0 ? 1 : sizes_[summed]); ++value) {
      std::ranges::fill(product, 0);
      for (const Table& table : tables) {
        std::vector<std::array<int64_t, 2>> walk;
        for (const int64_t axis : axes) walk.push_back({sizes_[axis], stride(table, axis)});
        double* cell = product.data();
        if (!product.empty()) add(table.logs.data() + (value * stride(table, summed)), walk, cell);
      }
      std::ranges::transform(total, product, total.begin(), [](double a, double b) {
        return a == kImpossible ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
      });
    }
    return total;
  }

  // `walk` has a length and a stride for each axis of the cells.
  static void add(const double* logs, std::span<const std::array<int64_t, 2>> walk, double*& cell) {
    if (walk.empty()) {
      *cell++ += *logs;
      return;
    }
    for (int64_t k = 0; k < walk[0][0]; ++k) add(logs + (k * walk[0][1]), walk.subspan(1), cell);
  }

  std::span<const int64_t> sizes_;
  std::vector<Table> tables_;
  Axes kept_;
};

bool largest_table(const Operand* arguments, const Operand& result) {
  *static_cast<double*>(result.data) = Contraction(arguments).largest();
  return true;
}

bool contract_tables(const Operand* arguments, const Operand& result) {
  return Contraction(arguments).contract(
      {static_cast<const double*>(arguments[3].data), static_cast<std::size_t>(arguments[3].shape[0])},
      {static_cast<double*>(result.data), static_cast<std::size_t>(result.shape[0])});
}

constexpr std::array kExterns{
    Extern{"largest_table", "(int[V], int[F, V], int[V]) -> real", nan_on_failure<0, largest_table>},
    Extern{"contract_tables", "(int[V], int[F, V], int[V], real[T], int) -> real[cells]",
           nan_on_failure<1, contract_tables>},
};

}  // namespace

std::span<const Extern> contraction_externs() { return kExterns; }

}  // namespace bnm::runtime
