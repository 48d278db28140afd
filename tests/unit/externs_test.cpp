#include "runtime/numerics/externs.h"

#include <algorithm>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

namespace bnm::runtime {
namespace {

using std::int64_t;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
const double kMissing = std::nan("42");

template <class Element>
struct Array {
  std::vector<int64_t> shape;
  std::vector<Element> values;

  Element& operator()(int64_t i, int64_t j) { return values[i * shape[1] + j]; }
  Operand operand() { return {values.data(), shape.data()}; }
};
using Reals = Array<double>;

template <class Result = double, class Argument = double>
Array<Result> call(std::string_view name, std::vector<Array<Argument>> arguments,
                   std::vector<int64_t> shape) {
  const Extern* found = find_extern(name);
  REQUIRE(found != nullptr);
  std::vector<Operand> operands;
  for (auto& argument : arguments) operands.push_back(argument.operand());
  const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  Array<Result> result{shape, std::vector<Result>(size, 777)};
  const Operand out = result.operand();
  found->function(operands.data(), &out);
  return result;
}

double call_scalar(std::string_view name, const std::vector<double>& values) {
  std::vector<Reals> arguments;
  for (const double value : values) arguments.push_back({{}, {value}});
  return call(name, arguments, {}).values[0];
}

Reals random_matrix(int64_t rows, int64_t columns) {
  std::mt19937 random(rows * 1000 + columns);
  Reals matrix{{rows, columns}, std::vector<double>(rows * columns)};
  for (double& value : matrix.values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  return matrix;
}

template <class Element>
Reals tabulate(int64_t rows, int64_t columns, const Element& element) {
  Reals matrix{{rows, columns}};
  for (int64_t i = 0; i < rows * columns; ++i) matrix.values.push_back(element(i / columns, i % columns));
  return matrix;
}

Reals transposed(Reals a) {
  return tabulate(a.shape[1], a.shape[0], [&](int64_t i, int64_t j) { return a(j, i); });
}

Reals operator*(Reals a, Reals b) {
  return tabulate(a.shape[0], b.shape[1], [&](int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < a.shape[1]; ++k) sum += a(i, k) * b(k, j);
    return sum;
  });
}

Reals rows_of(Reals a, int64_t first, int64_t count) {
  return tabulate(count, a.shape[1], [&](int64_t i, int64_t j) { return a(first + i, j); });
}

Reals diagonal_from_first_row(Reals a) {
  return tabulate(a.shape[1], a.shape[1], [&](int64_t i, int64_t j) { return i == j ? a(0, j) : 0; });
}

void require_close(const Reals& actual, const std::vector<double>& expected, double tolerance = 1e-10) {
  REQUIRE(actual.values.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    REQUIRE_THAT(actual.values[i], Catch::Matchers::WithinAbs(expected[i], tolerance));
  }
}

bool all_nan(const Reals& array) {
  return std::ranges::all_of(array.values, [](double value) { return std::isnan(value); });
}

std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }

TEST_CASE("only the table's names are externs", "[externs]") {
  CHECK(find_extern("system") == nullptr);
  CHECK(find_extern("solve_lu")->signature == "(real[N, N], real[N, M]) -> real[N, M]");
  CHECK(find_extern("log_beta_i")->signature == "(real, real, real) -> real");
}

TEST_CASE("factors and solutions multiply back", "[externs]") {
  const int64_t n = GENERATE(0, 1, 2, 7, 40);
  CAPTURE(n);
  const Reals tall = random_matrix(n + 3, n), square = random_matrix(n, n), targets = random_matrix(n, 3);
  const Reals gram = transposed(tall) * tall;

  const Reals lower = call("cholesky_factor", {gram}, {n, n}), upper = transposed(lower);
  require_close(lower * upper, gram.values);
  require_close(lower * call("solve_lower", {lower, targets}, {n, 3}), targets.values);
  require_close(upper * call("solve_upper", {upper, targets}, {n, 3}), targets.values);
  require_close(square * call("solve_lu", {square, targets}, {n, 3}), targets.values);
  require_close(call("solve_least_squares", {tall, tall * targets}, {n, 3}), targets.values);

  const Reals eigen = call("symmetric_eigen", {gram}, {n + 1, n}), vectors = rows_of(eigen, 1, n);
  require_close(vectors * diagonal_from_first_row(eigen) * transposed(vectors), gram.values);
  CHECK(std::ranges::is_sorted(rows_of(eigen, 0, 1).values));

  const Reals svd = call("singular_decomposition", {tall}, {2 * n + 4, n});
  require_close(rows_of(svd, 1, n + 3) * diagonal_from_first_row(svd) * rows_of(svd, n + 4, n), tall.values);
  CHECK(std::ranges::is_sorted(rows_of(svd, 0, 1).values, std::greater()));

  double log_determinant = 0;
  for (const double value : rows_of(eigen, 0, 1).values) log_determinant += std::log(value);
  require_close(call("signed_log_determinant", {gram}, {2}), {1, log_determinant});
}

TEST_CASE("small matrices give their closed forms", "[externs]") {
  const Reals ones{{2, 1}, {1, 1}};
  require_close(call("signed_log_determinant", {{{2, 2}, {0, 2, 3, 0}}}, {2}), {-1, std::log(6)});
  CHECK(call("signed_log_determinant", {{{2, 2}, {1, 2, 2, 4}}}, {2}).values == std::vector{0.0, -kInfinity});
  require_close(call("general_eigenvalues", {{{2, 2}, {1, -2, 2, 1}}}, {2, 2}), {1, 1, 2, -2});
  require_close(call("solve_least_squares", {{{2, 2}, {1, 1, 1, 1}}, ones}, {2, 1}), {0.5, 0.5});
  require_close(call("solve_least_squares", {{{0, 2}}, {{0, 1}}}, {2, 1}), {0, 0});
  // Badly scaled, but far from singular.
  require_close(call("solve_lu", {{{2, 2}, {1e-12, 2e-12, 3e9, 1e9}}, {{2, 1}, {3e-12, 4e9}}}, {2, 1}),
                {1, 1});
}

TEST_CASE("a matrix with no answer gives NaN", "[externs]") {
  const Reals targets = random_matrix(2, 1);
  CHECK(all_nan(call("cholesky_factor", {{{2, 2}, {1, 2, 2, 1}}}, {2, 2})));
  CHECK(all_nan(call("solve_lu", {{{2, 2}, {1, 2, 2, 4}}, targets}, {2, 1})));
  CHECK(all_nan(
      call("solve_lu", {{{3, 3}, {.1, .2, .3, .4, .5, .6, .7, .8, .9}}, random_matrix(3, 1)}, {3, 1})));
  CHECK(all_nan(call("solve_lower", {{{2, 2}, {1, 0, 2, 0}}, targets}, {2, 1})));
  CHECK(all_nan(call("singular_decomposition", {random_matrix(2, 3)}, {6, 3})));

  const Reals not_finite{{2, 2}, {1, 0, 0, GENERATE(kNan, kInfinity)}};
  CHECK(all_nan(call("cholesky_factor", {not_finite}, {2, 2})));
  CHECK(all_nan(call("solve_lu", {not_finite, targets}, {2, 1})));
  CHECK(all_nan(call("solve_least_squares", {not_finite, targets}, {2, 1})));
  CHECK(all_nan(call("signed_log_determinant", {not_finite}, {2})));
  CHECK(all_nan(call("symmetric_eigen", {not_finite}, {3, 2})));
  CHECK(all_nan(call("general_eigenvalues", {not_finite}, {2, 2})));
  CHECK(all_nan(call("singular_decomposition", {not_finite}, {5, 2})));
}

TEST_CASE("the Fourier transform matches its defining sum", "[externs]") {
  const int64_t n = GENERATE(0, 1, 2, 3, 31, 37, 64, 74, 360, 1009);
  CAPTURE(n);
  Reals signal = random_matrix(2, n);
  const Reals expected = tabulate(2, n, [&](int64_t part, int64_t k) {
    std::complex<double> sum;
    for (int64_t j = 0; j < n; ++j) {
      sum += std::complex(signal(0, j), signal(1, j)) * std::polar(1.0, -2 * pi * (j * k % n) / n);
    }
    return part == 0 ? sum.real() : sum.imag();
  });
  require_close(call("fourier_transform", {signal}, {2, n}), expected.values, 1e-12);
}

TEST_CASE("sorts are stable, with NaN last and intact", "[externs]") {
  const int64_t n = GENERATE(0, 1, 7, 300, 5000);
  const std::vector specials{kInfinity, -kInfinity, 0.0, -0.0, kMissing, -kNan, 2.5};
  Reals reals{{n}, random_matrix(1, n).values};
  for (int64_t i = 0; i < n; i += 2) reals.values[i] = specials[i % specials.size()];
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) {
    return std::isnan(reals.values[i]) ? std::pair(1, 0.0) : std::pair(0, reals.values[i]);
  });
  CHECK(call<int64_t>("sort_order", {reals}, {n}).values == order);

  const Reals sorted = call("sorted_values", {reals}, {n});
  for (int64_t i = 0; i < n; ++i) {
    const double expected = reals.values[order[i]];
    REQUIRE((sorted.values[i] == expected || bits(sorted.values[i]) == bits(expected)));
  }
}

TEST_CASE("integers sort over their whole range", "[externs]") {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  const Array<int64_t> integers{{6}, {kMost, 3, -kMost - 1, kMost - 1, 3, -1}};
  CHECK(call<int64_t, int64_t>("sort_order_int", {integers}, {6}).values ==
        std::vector<int64_t>{2, 5, 1, 4, 3, 0});
}

struct KnownValue {
  std::string_view name;
  std::vector<double> arguments;
  double expected;
};

// The long decimals come from mpmath at 50 digits.
const std::vector<KnownValue> kKnownValues{
    {"log_gamma_p", {1, 0.5}, std::log(-std::expm1(-0.5))},
    {"log_gamma_p", {1, 100}, -std::exp(-100)},
    {"log_gamma_p", {1000, 10}, -3619.5330453507497},
    {"log_gamma_p", {2, 0}, -kInfinity},
    {"log_gamma_p", {0, 1}, kNan},
    {"log_gamma_q", {1, 1e-30}, -1e-30},
    {"log_gamma_q", {2, 1e5}, std::log1p(1e5) - 1e5},
    {"log_gamma_q", {2.5, 2000}, -1988.8825792749566},
    {"log_beta_i", {5000, 1, 0.1}, 5000 * std::log(0.1)},
    {"log_beta_i", {1, 200, 0.5}, -0x1p-200},
    {"log_beta_i", {2000, 30.5, 0.25}, -2629.5734453488059},
    {"log_beta_i", {2, 2, 1.5}, kNan},
    {"gamma_p_inverse", {1, 0.25}, -std::log(0.75)},
    {"gamma_p_inverse", {0.5, 1e-300}, 0},
    {"gamma_p_inverse", {3, 1}, kInfinity},
    {"beta_i_inverse", {2, 1, 0.09}, 0.3},
    {"beta_i_inverse", {3, 3, 1e-299}, 1e-100},  // I_x(3, 3) tends to 10 x^3.
    {"beta_i_inverse", {3, 31, 5456e-102}, 1e-34},
    {"student_t_quantile", {1, 0.75}, 1},
    {"student_t_quantile", {2, 0.9}, 0.8 / std::sqrt(0.18)},
    {"student_t_quantile", {3, 1e-300}, -std::cbrt(2 * std::sqrt(3) / pi) * 1e100},
    {"student_t_quantile", {kInfinity, 1e-300}, -37.047096299361199},
};

TEST_CASE("special functions give known values", "[externs]") {
  for (const auto& [name, arguments, expected] : kKnownValues) {
    CAPTURE(name, arguments);
    const double actual = call_scalar(name, arguments);
    if (std::isnan(expected)) {
      CHECK(std::isnan(actual));
    } else {
      CHECK_THAT(actual, Catch::Matchers::WithinRel(expected, 2e-13));
    }
  }
}

TEST_CASE("special functions pass a missing value through", "[externs]") {
  for (const KnownValue& known : kKnownValues) {
    for (std::size_t i = 0; i < known.arguments.size(); ++i) {
      std::vector<double> arguments = known.arguments;
      arguments[i] = kMissing;
      CHECK(bits(call_scalar(known.name, arguments)) == bits(kMissing));
    }
  }
}

}  // namespace
}  // namespace bnm::runtime
