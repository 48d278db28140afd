#include "compiler/support/normal_table.h"

#include <cmath>
#include <numbers>

namespace bnm {
namespace {

using Terms = std::array<long double, kNormalTerms>;

// Solves erfc(z / sqrt(2)) = p by Newton's method, from a z that is slightly too small.
double solve_magnitude(double p, double z) {
  constexpr int kSteps = 5;
  constexpr double kDensityAtZero = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  for (int step = 0; step < kSteps; ++step)
    z += (std::erfc(z / std::numbers::sqrt2) - p) / (kDensityAtZero * std::exp(-z * z / 2));
  return z;
}

// The polynomial through the points (x, y), with the highest power first.
Terms interpolate(const Terms& x, Terms y) {
  for (int order = 1; order < kNormalTerms; ++order) {
    for (int k = kNormalTerms - 1; k >= order; --k) y[k] = (y[k] - y[k - 1]) / (x[k] - x[k - order]);
  }
  Terms terms{};
  for (int k = kNormalTerms - 1; k >= 0; --k) {  // terms = terms * (X - x[k]) + y[k]
    for (int j = 0; j < kNormalTerms; ++j)
      terms[j] = (j + 1 < kNormalTerms ? terms[j + 1] : y[k]) - (x[k] * terms[j]);
  }
  return terms;
}

// Each octave is fitted at its Chebyshev-Lobatto points, from p = 1 down.
NormalTable fit_octaves() {
  NormalTable table{};
  double z = 0;
  for (int row = kNormalOctaves - 1; row >= 0; --row) {
    Terms p, magnitudes;
    for (int k = 0; k < kNormalTerms; ++k) {
      p[k] =
          std::ldexp(1.5 + (std::cos(std::numbers::pi * k / (kNormalTerms - 1)) / 2), row - kNormalOctaves);
      magnitudes[k] = z = solve_magnitude(static_cast<double>(p[k]), z);
    }
    const Terms terms = interpolate(p, magnitudes);
    for (int k = 0; k < kNormalTerms; ++k) table[row][k] = static_cast<double>(terms[k]);
  }
  return table;
}

}  // namespace

const NormalTable& normal_table() {
  static const NormalTable table = fit_octaves();
  return table;
}

double normal_magnitude(double p) {
  double z = 0;
  for (const double term : normal_table().at(std::ilogb(p) + kNormalOctaves)) z = std::fma(z, p, term);
  return z;
}

}  // namespace bnm
