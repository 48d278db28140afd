// Ascending sorts, with NaN last. Highway's vector quicksort does the work, on integer keys.
#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <new>
#include <numeric>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

using std::int64_t;

// Turns the bits of a double into an integer of the same order, and back: negatives count the other way.
int64_t flip_if_negative(int64_t bits) {
  return bits < 0 ? bits ^ std::numeric_limits<int64_t>::max() : bits;
}

// Equal values have equal keys: both zeros, and all NaNs.
int64_t key_of(double value) {
  if (std::isnan(value)) return std::numeric_limits<int64_t>::max();
  return flip_if_negative(std::bit_cast<int64_t>(value + 0.0));
}

int64_t key_of(int64_t value) { return value; }

// Stable, because the index breaks ties.
template <class Value>
void sort_order(const Operand* arguments, const Operand* result) noexcept {
  const auto count = static_cast<std::size_t>(result->shape[0]);
  const auto* values = static_cast<const Value*>(arguments[0].data);
  auto* order = static_cast<int64_t*>(result->data);

  const std::unique_ptr<hwy::uint128_t[]> pairs(new (std::nothrow) hwy::uint128_t[count]);
  if (!pairs) {  // An integer has no NaN with which to fail, so sort slowly in place.
    std::iota(order, order + count, 0);
    std::ranges::sort(order, order + count, {}, [&](int64_t i) { return std::pair(key_of(values[i]), i); });
    return;
  }
  constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
  for (std::size_t i = 0; i < count; ++i) {
    pairs[i] = {.lo = i, .hi = static_cast<std::uint64_t>(key_of(values[i])) ^ kSignBit};
  }
  hwy::VQSort(pairs.get(), count, hwy::SortAscending());
  for (std::size_t i = 0; i < count; ++i) order[i] = static_cast<int64_t>(pairs[i].lo);
}

// Every bit pattern survives: -0 comes before +0, and NaNs keep their payloads and their order.
void sorted_values(const Operand* arguments, const Operand* result) noexcept {
  const auto count = static_cast<std::size_t>(result->shape[0]);
  const std::span values(static_cast<const double*>(arguments[0].data), count);
  auto* keys = static_cast<int64_t*>(result->data);
  std::size_t numbers = 0, first_nan = count;
  for (const double value : values) {
    if (std::isnan(value)) {
      keys[--first_nan] = std::bit_cast<int64_t>(value);
    } else {
      keys[numbers++] = flip_if_negative(std::bit_cast<int64_t>(value));
    }
  }
  hwy::VQSort(keys, numbers, hwy::SortAscending());
  std::transform(keys, keys + numbers, keys, flip_if_negative);
  std::reverse(keys + first_nan, keys + count);
}

constexpr std::array kExterns{
    Extern{"sort_order", "(real[N]) -> int[N]", sort_order<double>},
    Extern{"sort_order_int", "(int[N]) -> int[N]", sort_order<int64_t>},
    Extern{"sorted_values", "(real[N]) -> real[N]", sorted_values},
};

}  // namespace

std::span<const Extern> sorting_externs() { return kExterns; }

}  // namespace bnm::runtime
