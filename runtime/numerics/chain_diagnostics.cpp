// The split, rank-normalised diagnostics of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
// Each extern takes a row for each draw, a column for each variable, and the chain of each draw. It gives NaN
// if a chain has fewer than four draws, or for a variable with a NaN.
#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>
#include <stdexcept>

#include "runtime/numerics/chain_mixing.h"
#include "runtime/numerics/extern_topics.h"
#include "runtime/numerics/scalar_extern.h"
#include "runtime/numerics/sorting.h"

namespace bnm::runtime {
namespace {

using Eigen::Index;
using Positions = std::vector<std::int64_t>;

// The draws as half chains of one length, so that a drift shows as a disagreement. Longer chains lose their
// middles.
class Halves {
 public:
  // Skips draws evenly if there are more than `enough`.
  explicit Halves(const Operand* arguments, Index enough = std::numeric_limits<Index>::max())
      : values_(static_cast<const double*>(arguments[0].data)), variables_(arguments[0].shape[1]) {
    std::map<std::int64_t, Positions> chains;
    const auto* labels = static_cast<const std::int64_t*>(arguments[1].data);
    Positions* present = nullptr;
    for (Index row = 0; row < arguments[1].shape[0]; ++row) {
      if (row == 0 || labels[row] != labels[row - 1]) present = &chains[labels[row]];
      present->push_back(row);
    }
    Index half = arguments[1].shape[0];
    for (const auto& [label, rows] : chains) half = std::min(half, std::ssize(rows) / 2);
    constexpr Index kShortestThinned = 100;
    const Index stride =
        std::max<Index>(1, std::min(2 * std::ssize(chains) * half / enough, half / kShortestThinned));
    length_ = half / stride;
    for (const auto& [label, rows] : chains) {
      for (const Index first : {Index{0}, std::ssize(rows) - half}) {
        for (Index k = 0; k < length_; ++k) rows_.push_back(rows[first + (k * stride)]);
      }
    }
    scores_.assign(2 * rows_.size(), kNan);
  }

  [[nodiscard]] Index variables() const { return variables_; }

  [[nodiscard]] std::optional<Chains> of(Index variable) const {
    if (length_ < 2) return std::nullopt;
    Chains chains(length_, std::ssize(rows_) / length_);
    for (Index k = 0; k < chains.size(); ++k) chains(k) = values_[(rows_[k] * variables_) + variable];
    if (chains.hasNaN()) return std::nullopt;
    return chains;
  }

  // Replaces each draw by the normal quantile of its rank. Equal draws share the mean of their ranks.
  Chains normal_scores(Chains chains, const Positions& order) {
    for (Index begin = 0, end = 0; begin < chains.size(); begin = end) {
      const double value = chains(order[begin]);
      while (end < chains.size() && chains(order[end]) == value) ++end;
      const double shared = score(begin + end - 1);
      for (Index k = begin; k < end; ++k) chains(order[k]) = shared;
    }
    return chains;
  }

 private:
  // With ranks from 0. The table is filled on demand and serves every variable.
  double score(Index twice_rank) {
    if (std::isnan(scores_[twice_rank])) {
      const double level =
          ((0.5 * static_cast<double>(twice_rank)) + 0.625) / (static_cast<double>(rows_.size()) + 0.25);
      const double opposite = std::numbers::sqrt2 * boost::math::erfc_inv(2 * level, MathPolicy());
      scores_[scores_.size() - 2 - twice_rank] = opposite;
      scores_[twice_rank] = -opposite;
    }
    return scores_[twice_rank];
  }

  const double* values_;
  Index variables_;
  Index length_ = 0;
  Positions rows_;
  std::vector<double> scores_;
};

Positions order_of(const Chains& chains) {
  return ascending_order({chains.data(), static_cast<std::size_t>(chains.size())});
}

double mean_ess(Halves& /*halves*/, const Chains& chains) { return effective_size(chains); }

double bulk_ess(Halves& halves, const Chains& chains) {
  return effective_size(halves.normal_scores(chains, order_of(chains)));
}

// The lesser of the sizes for the 5% and 95% quantiles.
double tail_ess(Halves& /*halves*/, const Chains& chains) {
  const Positions order = order_of(chains);
  const auto size_at = [&](double level) {
    const double quantile = chains(order[static_cast<Index>(level * static_cast<double>(chains.size() - 1))]);
    return effective_size((chains.array() <= quantile).cast<double>());
  };
  return std::min(size_at(0.05), size_at(0.95));
}

// The greater of R-hat for the draws, and for their distances from the median, which sees unequal spreads.
double rank_rhat(Halves& halves, const Chains& chains) {
  const Positions order = order_of(chains);
  const double median = (chains(order[(order.size() / 2) - 1]) + chains(order[order.size() / 2])) / 2;
  const double bulk = scale_reduction(halves.normal_scores(chains, order));
  if (!std::isfinite(median)) return bulk;
  const Chains folded = (chains.array() - median).abs();
  return std::max(bulk, scale_reduction(halves.normal_scores(folded, order_of(folded))));
}

template <double (*Diagnostic)(Halves&, const Chains&)>
bool for_each_variable(const Operand* arguments, const Operand& result) {
  Halves halves(arguments);
  for (Index variable = 0; variable < halves.variables(); ++variable) {
    const std::optional<Chains> chains = halves.of(variable);
    static_cast<double*>(result.data)[variable] = chains ? Diagnostic(halves, *chains) : kNan;
  }
  return true;
}

// Also takes the highest R-hat and the smallest bulk size that are acceptable. Gives the variable that looks
// worst, its R-hat, its size, and its doubt, which passes 1 at either limit; or a doubt of 0 if none moves.
// Poor mixing shows in thinned draws too, so only a variable that is in some doubt is measured in full.
bool least_converged(const Operand* arguments, const Operand& result) {
  struct Verdict {
    double variable, rhat, size, doubt;
  };
  const double highest_rhat = *static_cast<const double*>(arguments[2].data);
  const double smallest_size = *static_cast<const double*>(arguments[3].data);
  const Verdict no_doubt{0, 1, smallest_size, 0};
  const auto judge = [&](Halves& halves, Index variable) {
    const std::optional<Chains> found = halves.of(variable);
    if (!found) throw std::domain_error("too few draws");
    const Chains& chains = *found;
    if (chains.minCoeff() == chains.maxCoeff()) return no_doubt;
    const double rhat = rank_rhat(halves, chains), size = bulk_ess(halves, chains);
    return Verdict{static_cast<double>(variable), rhat, size,
                   std::max((rhat - 1) / (highest_rhat - 1), smallest_size / size)};
  };

  constexpr Index kEnoughToChoose = 1000;
  constexpr double kSomeDoubt = 0.5;
  Halves thinned(arguments, kEnoughToChoose);
  Verdict worst = no_doubt;
  for (Index variable = 0; variable < thinned.variables(); ++variable)
    worst = std::ranges::max(worst, judge(thinned, variable), {}, &Verdict::doubt);
  if (worst.doubt > kSomeDoubt) {
    Halves halves(arguments);
    worst = judge(halves, static_cast<Index>(worst.variable));
  }
  std::ranges::copy(std::array{worst.variable, worst.rhat, worst.size, worst.doubt},
                    static_cast<double*>(result.data));
  return true;
}

constexpr std::string_view kForEachVariable = "(real[N, V], int[N]) -> real[V]";
constexpr std::array kExterns{
    Extern{"mean_ess", kForEachVariable, nan_on_failure<1, for_each_variable<mean_ess>>},
    Extern{"bulk_ess", kForEachVariable, nan_on_failure<1, for_each_variable<bulk_ess>>},
    Extern{"tail_ess", kForEachVariable, nan_on_failure<1, for_each_variable<tail_ess>>},
    Extern{"rank_rhat", kForEachVariable, nan_on_failure<1, for_each_variable<rank_rhat>>},
    Extern{"least_converged", "(real[N, V], int[N], real, real) -> real[4]",
           nan_on_failure<1, least_converged>},
};

}  // namespace

std::span<const Extern> chain_diagnostic_externs() { return kExterns; }

}  // namespace bnm::runtime
