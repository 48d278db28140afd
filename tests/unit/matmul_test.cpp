#include "runtime/numerics/matmul.h"

#include <sys/mman.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "runtime/numerics/externs.h"
#include "runtime/numerics/matmul_panels.h"

namespace bnm::runtime {
namespace {

using std::int64_t;

// An array between two unmapped pages and touching one of them, so that a stray access faults.
class FencedArray {
 public:
  FencedArray(int64_t count, bool touches_end) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t bytes = count * sizeof(double), usable = (bytes + page - 1) / page * page;
    void* start = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED);
    mapping_ = {static_cast<char*>(start), usable + 2 * page};
    REQUIRE(mprotect(&mapping_[page], usable, PROT_READ | PROT_WRITE) == 0);
    values =
        std::span(reinterpret_cast<double*>(&mapping_[page + (touches_end ? usable - bytes : 0)]), count);
  }
  FencedArray(const FencedArray&) = delete;
  ~FencedArray() { munmap(mapping_.data(), mapping_.size()); }

  std::span<double> values;

 private:
  std::span<char> mapping_;
};

struct Shape {
  int64_t rows, depth, columns, a_lanes = 1, b_lanes = 1;
};

// A product together with its arrays.
struct Example {
  Example(const Shape& shape, int64_t width, bool touches_end)
      : a(shape.rows * shape.depth * shape.a_lanes, touches_end),
        b(shape.depth * shape.columns * shape.b_lanes, touches_end),
        c(shape.rows * shape.columns * std::max(shape.a_lanes, shape.b_lanes), touches_end),
        product{a.values.data(), b.values.data(), c.values.data(), shape.rows, shape.depth,
                shape.columns,   shape.a_lanes,   shape.b_lanes,   width,      0} {}

  template <class Draw>
  void fill(const Draw& draw) {
    std::ranges::generate(a.values, draw);
    std::ranges::generate(b.values, draw);
  }

  std::vector<double> result() const {
    std::ranges::fill(c.values, 0.5);  // No sum of integers.
    panels ? multiply_panels(&product, panels->values.data()) : multiply(&product);
    return {c.values.begin(), c.values.end()};
  }

  // From now on the product is by panels: of b if `is_transposed` is 1, and otherwise of a.
  void cut_into_panels(int64_t is_transposed) {
    const Product& p = product;
    const std::array shape{is_transposed != 0 ? p.depth : p.rows, is_transposed != 0 ? p.columns : p.depth};
    const int64_t room = (shape[is_transposed] / kPanelRows + 2) * (p.depth + 1) * kPanelRoom;
    panels.emplace(room, true);
    const std::array arguments{Operand{(is_transposed != 0 ? b : a).values.data(), shape.data()},
                               Operand{&is_transposed, nullptr}, Operand{&product.vector_width, nullptr}};
    const Operand result{panels->values.data(), &room};
    find_extern("cut_into_panels")->function(arguments.data(), &result);
  }

  FencedArray a, b, c;
  Product product;
  std::optional<FencedArray> panels;
};

std::vector<double> naive_result(const Product& p) {
  const int64_t lanes = std::max(p.a_lanes, p.b_lanes);
  std::vector<double> c(p.rows * p.columns * lanes);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const double* a = p.a + (p.a_lanes > 1 ? lane : 0);
    const double* b = p.b + (p.b_lanes > 1 ? lane : 0);
    for (int64_t i = 0; i < p.rows; ++i) {
      for (int64_t k = 0; k < p.depth; ++k) {
        for (int64_t j = 0; j < p.columns; ++j) {
          c[(i * p.columns + j) * lanes + lane] +=
              a[(i * p.depth + k) * p.a_lanes] * b[(k * p.columns + j) * p.b_lanes];
        }
      }
    }
  }
  return c;
}

// Small integers make every sum exact in any order. Half the examples also hold infinities and a NaN.
void fill_with_integers(Example& example, std::mt19937& random) {
  example.fill([&] { return static_cast<double>(random() % 19) - 9; });
  if (random() % 2 == 0) return;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const double special : {kInfinity, -kInfinity, std::nan("")}) {
    const auto values = random() % 2 == 0 ? example.a.values : example.b.values;
    if (!values.empty()) values[random() % values.size()] = special;
  }
}

bool matches_naive_loop(const Example& example) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return std::ranges::equal(example.result(), naive_result(example.product), same);
}

void check_against_naive_loop(const Shape& shape, int64_t width, std::mt19937& random) {
  CAPTURE(width, shape.rows, shape.depth, shape.columns, shape.a_lanes, shape.b_lanes);
  Example example(shape, width, random() % 2 == 0);
  fill_with_integers(example, random);
  REQUIRE(matches_naive_loop(example));
}

// Each is packed, cut by depth or shared among threads in a different way.
constexpr std::array<Shape, 10> kLargeShapes{{{301, 401, 283},
                                              {37, 530, 555},
                                              {3, 700, 1031},
                                              {1, 900, 1001},
                                              {1203, 707, 1},
                                              {2, 5000, 3},
                                              {700, 601, 1, 1, 16},
                                              {1, 601, 700, 16, 1},
                                              {9, 301, 200, 32, 1},
                                              {61, 130, 111, 8, 8}}};

// A width that the host lacks falls back on the next one down.
TEST_CASE("products of small shapes match a naive loop", "[matmul]") {
  const int64_t width = GENERATE(2, 4, 8);
  std::mt19937 random(1);
  const auto size = [&](unsigned most) -> int64_t { return random() % 4 == 0 ? 1 : random() % (most + 1); };
  for (int repeat = 0; repeat < 2000; ++repeat) {
    check_against_naive_loop({size(45), size(40), size(140)}, width, random);
  }
  for (const int64_t lanes : {2, 4, 8, 16, 32}) {
    for (int repeat = 0; repeat < 60; ++repeat) {
      check_against_naive_loop({size(45), size(20), size(7), 1, lanes}, width, random);
      check_against_naive_loop({size(7), size(20), size(45), lanes, 1}, width, random);
      check_against_naive_loop({size(13), size(20), size(7), lanes, lanes}, width, random);
    }
  }
}

TEST_CASE("products of large shapes match a naive loop", "[matmul]") {
  const int64_t width = GENERATE(2, 4, 8);
  std::mt19937 random(2);
  for (const Shape& shape : kLargeShapes) check_against_naive_loop(shape, width, random);
}

TEST_CASE("products by panels match a naive loop, whichever elements are zero", "[matmul]") {
  const int64_t width = GENERATE(2, 4, 8);
  std::mt19937 random(4);
  const auto below = [&](unsigned end) -> int64_t { return static_cast<int64_t>(random() % end); };
  for (int repeat = 0; repeat < 1500; ++repeat) {
    const int64_t rows = below(75), depth = below(90), lanes = int64_t{1} << (below(2) * below(6));
    const int64_t is_transposed = below(2), pattern = below(6);
    CAPTURE(width, rows, depth, lanes, is_transposed, pattern);
    Example example(is_transposed != 0 ? Shape{1, depth, rows, lanes, 1} : Shape{rows, depth, 1, 1, lanes},
                    width, true);
    fill_with_integers(example, random);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k < depth; ++k) {
        const std::array is_zero{false,        true, k > i, std::abs(i - k) > 3, (i / 20 + k / 20) % 2 == 0,
                                 below(30) > 0};
        if (!is_zero.at(pattern)) continue;
        (is_transposed != 0 ? example.b.values[k * rows + i] : example.a.values[i * depth + k]) = 0;
      }
    }
    example.cut_into_panels(is_transposed);
    for (int direction = 0; direction < 2; ++direction) REQUIRE(matches_naive_loop(example));
  }
}

TEST_CASE("threads do not change a bit of a product", "[matmul]") {
  const int64_t width = GENERATE(2, 4, 8);
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 5);
  std::mt19937 random(3);
  const bool by_panels = GENERATE(false, true);
  for (const Shape& shape : kLargeShapes) {
    if (by_panels && shape.rows > 1 && shape.columns > 1) continue;
    Example example(shape, width, true);
    example.fill([&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
    if (by_panels) example.cut_into_panels(shape.rows == 1 ? 1 : 0);
    const std::vector<double> alone = example.result();
    example.product.may_fork = 1;
    for (const int threads : {1, 2, 5}) {
      CAPTURE(width, threads, shape.rows, shape.depth, shape.columns);
      REQUIRE(std::ranges::equal(tbb::task_arena(threads).execute([&] { return example.result(); }), alone));
    }
  }
}

}  // namespace
}  // namespace bnm::runtime
