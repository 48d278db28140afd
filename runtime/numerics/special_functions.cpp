// Polygamma, error and Bessel functions.
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/polygamma.hpp>
#include <numbers>

#include "runtime/numerics/scalar_extern.h"

namespace bnm::runtime {
namespace {

// Sums an asymptotic series 1 + t1 + t2 + ..., where ratio(k) = t[k] / t[k - 1]. The caller makes sure that
// the terms fall below rounding error before they turn to grow.
template <class Ratio>
double asymptotic_sum(const Ratio& ratio) {
  double sum = 1, term = 1;
  for (int k = 1; std::abs(term) > std::numeric_limits<double>::epsilon(); ++k) {
    term *= ratio(k);
    sum += term;
  }
  return sum;
}

// The derivative of log Gamma of order n + 1.
double polygamma_function(double n, double x) {
  if (n < 0 || n != std::floor(n) || n >= std::numeric_limits<int>::max()) return kNan;
  if (x == kInfinity) return n == 0 ? kInfinity : 0;
  if (x <= 0 && x == std::floor(x)) return kNan;  // A pole.
  if (x < 0 && n > 170) return kNan;  // n! overflows, and Boost would take minutes to find that out.
  return boost::math::polygamma(static_cast<int>(n), x, MathPolicy());
}

// exp(x^2) erfc(x).
double erfcx(double x) {
  if (x > 12) {
    return std::numbers::inv_sqrtpi / x * asymptotic_sum([&](int k) { return (0.5 - k) / (x * x); });
  }
  if (x < -27) return kInfinity;
  // exp magnifies the rounding error of x^2, which the fma recovers.
  const double square = x * x;
  return std::exp(square) * std::erfc(x) * (1 + std::fma(x, x, -square));
}

// The quantile of the standard normal distribution.
double ndtri(double p) {
  if (p < 0 || p > 1) return kNan;
  if (p == 0 || p == 1) return p == 0 ? -kInfinity : kInfinity;
  return 0.0 - std::numbers::sqrt2 * boost::math::erfc_inv(2 * p, MathPolicy());
}

// exp(-|x|) I(x), for the modified Bessel function I of order 0 or 1.
template <int Order>
double scaled_bessel_i(double x) {
  if (x < 0) return (Order == 0 ? 1 : -1) * scaled_bessel_i<Order>(-x);
  if (x < 50) return std::exp(-x) * boost::math::cyl_bessel_i(double{Order}, x, MathPolicy());
  const double series =
      asymptotic_sum([&](int k) { return ((2 * k - 1) * (2 * k - 1) - 4 * Order * Order) / (8 * k * x); });
  return series * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) / std::sqrt(x);
}

constexpr std::array kExterns{
    scalar_extern<polygamma_function>("polygamma_function"),
    scalar_extern<erfcx>("erfcx"),
    scalar_extern<ndtri>("ndtri"),
    scalar_extern<scaled_bessel_i<0>>("bessel_i0e"),
    scalar_extern<scaled_bessel_i<1>>("bessel_i1e"),
};

}  // namespace

std::span<const Extern> special_function_externs() { return kExterns; }

}  // namespace bnm::runtime
