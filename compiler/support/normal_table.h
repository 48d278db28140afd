// The quantiles of the normal distribution as piecewise polynomials, by which random bits become a draw.
#pragma once

#include <array>

namespace bnm {

inline constexpr int kNormalOctaves = 53;
inline constexpr int kNormalTerms = 10;

// Row k serves 2^(k - 53) <= p < 2^(k - 52). It is a polynomial in p, with the highest power first, for the z
// at which P(|Z| > z) = p. It is within 5e-9 of z, and meets its neighbours at both ends.
using NormalTable = std::array<std::array<double, kNormalTerms>, kNormalOctaves>;
const NormalTable& normal_table();

// That z, for 2^-53 <= p < 1.
double normal_magnitude(double p);

}  // namespace bnm
