#include "runtime/numerics/chain_mixing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

namespace bnm::runtime {
namespace {

using Eigen::Index;

struct Variances {
  double within;  // The mean of the chains' own variances.
  double pooled;  // Of the target, allowing for chains that have not yet covered it.
};

// Also takes its mean from each chain.
Variances centre(Chains& chains) {
  chains.array() -= double{chains(0, 0)};  // So that equal draws leave no rounding error.
  const auto length = static_cast<double>(chains.rows());
  const auto count = static_cast<double>(chains.cols());
  const Eigen::RowVectorXd means = chains.colwise().mean();
  chains.rowwise() -= means;
  const double within = chains.squaredNorm() / (count * (length - 1));
  const double between = (means.array() - means.mean()).square().sum() / (count - 1);
  return {within, (within * (length - 1) / length) + between};
}

// Of centred chains, averaged over them. Chains that mix well need only a few lags, which are summed
// directly. Past the lag at which that has cost as much as a transform, one transform gives all the rest.
class Autocovariance {
 public:
  explicit Autocovariance(const Chains& centred) : chains_(centred) {}

  double at(Index lag) {
    constexpr Index kDirectLags = 200;
    if (lag >= kDirectLags && products_.empty()) transform();
    return (lag < kDirectLags ? direct_products(lag) : products_[lag]) / static_cast<double>(chains_.size());
  }

 private:
  [[nodiscard]] double direct_products(Index lag) const {
    const Index overlap = chains_.rows() - lag;
    double total = 0;
    for (const auto& chain : chains_.colwise()) total += chain.head(overlap).dot(chain.tail(overlap));
    return total;
  }

  // The inverse transform of the power spectrum. Padding keeps the ends of a chain from meeting.
  void transform() {
    Eigen::FFT<double> fft;
    fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
    std::vector<double> padded(std::bit_ceil(2 * static_cast<std::size_t>(chains_.rows())));
    std::vector<std::complex<double>> spectrum, power((padded.size() / 2) + 1);
    for (const auto& chain : chains_.colwise()) {
      std::copy(chain.begin(), chain.end(), padded.begin());
      fft.fwd(spectrum, padded);
      for (std::size_t k = 0; k < power.size(); ++k) power[k] += std::norm(spectrum[k]);
    }
    fft.inv(products_, power);
  }

  const Chains& chains_;
  std::vector<double> products_;
};

}  // namespace

// Geyer's initial monotone sequence: for a reversible chain, the sums of neighbouring pairs of correlations
// are positive and fall, so the first that is not positive marks where noise takes over.
double effective_size(Chains chains) {
  const auto draws = static_cast<double>(chains.size());
  const Variances variances = centre(chains);
  if (variances.pooled == 0) return draws;
  Autocovariance covariance(chains);
  const auto correlation = [&](Index lag) {
    return 1 - ((variances.within - covariance.at(lag)) / variances.pooled);
  };
  double even = 1, pair = even + correlation(1), smallest = pair, time = -1;
  for (Index lag = 2; lag + 2 < chains.rows() && pair > 0; lag += 2) {
    smallest = std::min(smallest, pair);
    time += 2 * smallest;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  if (even > 0 || pair >= 0) time += even;  // Steadies the estimate for chains that alternate.
  return draws / std::max(time, 1 / std::log10(draws));
}

double scale_reduction(Chains chains) {
  const Variances variances = centre(chains);
  return variances.pooled == 0 ? 1 : std::sqrt(variances.pooled / variances.within);
}

}  // namespace bnm::runtime
