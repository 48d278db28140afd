// The regularised incomplete gamma and beta functions, as logarithms, and their inverses.
// Boost gives the functions themselves. Far out, where they underflow, a tail is a power term, taken in logs,
// over a continued fraction that converges in a few steps so far from the mean.
#include <algorithm>
#include <bit>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/log1p.hpp>
#include <boost/math/tools/fraction.hpp>
#include <numbers>
#include <numeric>

#include "runtime/numerics/scalar_extern.h"

namespace bnm::runtime {
namespace {

// About six standard deviations out. From here on the fractions are quick, and the more accurate way.
constexpr double kFarTail = 1e-10;

constexpr double kLogTwoPi = 1.8378770664093454836;

bool is_shape(double a) { return a > 0 && a < kInfinity; }

bool is_probability(double p) { return p >= 0 && p <= 1; }

// log(b0 + a1 / (b1 + a2 / (b2 + ...))), where terms(m) gives the pair am, bm for m from 1.
template <class Terms>
double log_continued_fraction(double b0, const Terms& terms) {
  struct Generator {
    using result_type = std::pair<double, double>;
    result_type operator()() { return ++m == 0 ? result_type(0, first) : rest(m); }
    double first;
    const Terms& rest;
    double m = -1;
  } generator{b0, terms};
  std::uintmax_t most_terms = 10'000;
  return std::log(boost::math::tools::continued_fraction_b(generator, std::numeric_limits<double>::epsilon(),
                                                           most_terms));
}

// log(a^a exp(-a) / Gamma(a)). For large a its terms cancel, and Stirling's series gives what is left.
double log_peak(double a) {
  if (a < 30) return a * std::log(a) - a - boost::math::lgamma(a, MathPolicy());
  const double r = 1 / (a * a);
  return (std::log(a) - kLogTwoPi) / 2 - (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / a;
}

// a log(x / a) - (x - a), given log x and the excess x - a, each free of cancellation.
double log_fall_from_peak(double a, double log_x, double excess) {
  if (std::abs(excess) < 0.9 * a) return a * boost::math::log1pmx(excess / a, MathPolicy());
  return a * (log_x - std::log(a)) - excess;
}

// log(x^a exp(-x) / Gamma(a)).
double log_gamma_power(double a, double x) { return log_peak(a) + log_fall_from_peak(a, std::log(x), x - a); }

// The log of a probability, through its complement when it is near 1.
template <class Complement>
double log_probability(double probability, const Complement& complement) {
  return probability < 0.9 ? std::log(probability) : std::log1p(0.0 - complement());
}

// Q(a, x) if `upper`, and otherwise P(a, x). Near the mean of a huge shape Boost's series stops short. There
// Temme's expansion about the normal tail is right to rounding error after one term.
double gamma_tail(double a, double x, bool upper) {
  constexpr double kHugeShape = 1e8;
  if (a < kHugeShape) {
    return upper ? boost::math::gamma_q(a, x, MathPolicy()) : boost::math::gamma_p(a, x, MathPolicy());
  }
  const double fall = log_fall_from_peak(a, std::log(x), x - a);
  const double z = std::copysign(std::sqrt(-2 * fall), x - a);
  const double eta = std::clamp(z / std::sqrt(a), -1.0, 1.0);
  const double skew =
      (-1.0 / 3 + eta * (1.0 / 12 - eta * 2 / 135)) * std::exp(fall - kLogTwoPi / 2) / std::sqrt(a);
  return std::erfc((upper ? z : -z) / std::numbers::sqrt2) / 2 + (upper ? skew : -skew);
}

double log_gamma_p(double a, double x) {
  if (!is_shape(a) || x < 0) return kNan;
  if (x == 0 || x == kInfinity) return x == 0 ? -kInfinity : 0;
  const double p = gamma_tail(a, x, false);
  if (p < kFarTail && x < a) {
    return log_gamma_power(a, x) -
           log_continued_fraction(a - x, [&](double m) { return std::pair(m * x, a - x + m); });
  }
  return log_probability(p, [&] { return gamma_tail(a, x, true); });
}

double log_gamma_q(double a, double x) {
  if (!is_shape(a) || x < 0) return kNan;
  if (x == 0 || x == kInfinity) return x == 0 ? 0 : -kInfinity;
  const double q = gamma_tail(a, x, true);
  if (q < kFarTail && x > a + 1) {  // Legendre's fraction.
    return log_gamma_power(a, x) - log_continued_fraction(x - a + 1, [&](double m) {
             return std::pair(m * (a - m), x - a + 1 + 2 * m);
           });
  }
  return log_probability(q, [&] { return gamma_tail(a, x, false); });
}

// Needs x below the mean: the shortfall a - (a + b) x is positive.
double log_beta_far_tail(double a, double b, double x, double shortfall) {
  // log(x^a (1 - x)^b / B(a, b)).
  const double log_total = std::log(a + b);
  const double log_power = log_peak(a) + log_peak(b) - log_peak(a + b) +
                           log_fall_from_peak(a, log_total + std::log(x), -shortfall) +
                           log_fall_from_peak(b, log_total + std::log1p(-x), shortfall);
  // The fraction of DiDonato and Morris, in ratios that cannot overflow.
  return log_power - log_continued_fraction(a / (a + 1) * (shortfall + 1), [&](double m) {
           const double span = a + (2 * m - 1);
           const double shared = m * ((b - m) * x / span);
           return std::pair((a + (m - 1)) / span * ((a + b + (m - 1)) * x) * shared,
                            m + shared + (a + m) / (span + 2) * (shortfall + 1 + m * (2 - x)));
         });
}

double log_beta_i(double a, double b, double x) {
  if (!is_shape(a) || !is_shape(b) || !is_probability(x)) return kNan;
  if (x == 0 || x == 1) return std::log(x);
  const double p = boost::math::ibeta(a, b, x, MathPolicy());
  const double shortfall = a * (1 - x) - b * x;
  if (p < kFarTail && shortfall > std::min(1.0, a / 2)) return log_beta_far_tail(a, b, x, shortfall);
  return log_probability(p, [&] { return boost::math::ibetac(a, b, x, MathPolicy()); });
}

// Boost's inverses can fail far out: ibeta_inv(3, 31, 1e-100) is 80 times too large. So a guess must bracket
// the root. Otherwise bisect on the bits of x, which have the order of positive doubles.
template <class Inverse, class LogCdf>
double checked_quantile(const Inverse& inverse, double p, double upper_end, const LogCdf& log_cdf) {
  constexpr double kMargin = 1e-13;
  if (p == 0 || p == 1) return p == 0 ? 0 : upper_end;
  const double log_p = std::log(p);
  double guess = kNan;
  try {
    guess = inverse();
  } catch (const boost::math::evaluation_error&) {  // Boost's root finder ignores the policy.
  }
  if (guess > 0 && log_cdf(guess * (1 - kMargin)) <= log_p &&
      log_p <= log_cdf(std::min(upper_end, guess * (1 + kMargin)))) {
    return guess;
  }
  std::uint64_t below = 0, above = std::bit_cast<std::uint64_t>(upper_end);
  while (above - below > 1) {
    const std::uint64_t middle = std::midpoint(below, above);
    const double log_value = log_cdf(std::bit_cast<double>(middle));
    if (std::isnan(log_value)) return kNan;
    (log_value < log_p ? below : above) = middle;
  }
  return below == 0 ? 0 : std::bit_cast<double>(above);
}

double gamma_p_inverse(double a, double p) {
  if (!is_shape(a) || !is_probability(p)) return kNan;
  return checked_quantile([&] { return boost::math::gamma_p_inv(a, p, MathPolicy()); }, p, kInfinity,
                          [&](double x) { return log_gamma_p(a, x); });
}

double beta_i_inverse(double a, double b, double p) {
  if (!is_shape(a) || !is_shape(b) || !is_probability(p)) return kNan;
  return checked_quantile([&] { return boost::math::ibeta_inv(a, b, p, MathPolicy()); }, p, 1,
                          [&](double x) { return log_beta_i(a, b, x); });
}

double student_t_quantile(double df, double p) {
  if (df <= 0 || !is_probability(p)) return kNan;
  if (p == 0 || p == 1) return p == 0 ? -kInfinity : kInfinity;
  // A tail is I_x(a, 1/2) / 2, with a = df / 2 and x = df / (df + t^2). Boost overflows where x is tiny, and
  // there I_x = x^a / (a B(a, 1/2)) to rounding error.
  const double a = df / 2, both_tails = 2 * std::min(p, 1 - p);
  const double log_x = std::log(both_tails * (a * boost::math::beta(a, 0.5, MathPolicy()))) / a;
  if (log_x < -36) return std::copysign(std::sqrt(df) * std::exp(-log_x / 2), p - 0.5);
  return quantile(boost::math::students_t_distribution<double, MathPolicy>(df), p);
}

constexpr std::array kExterns{
    scalar_extern<log_gamma_p>("log_gamma_p"),       scalar_extern<log_gamma_q>("log_gamma_q"),
    scalar_extern<log_beta_i>("log_beta_i"),         scalar_extern<gamma_p_inverse>("gamma_p_inverse"),
    scalar_extern<beta_i_inverse>("beta_i_inverse"), scalar_extern<student_t_quantile>("student_t_quantile"),
};

}  // namespace

std::span<const Extern> tail_probability_externs() { return kExterns; }

}  // namespace bnm::runtime
