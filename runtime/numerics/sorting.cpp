// Ascending sorts, with NaN last. Highway's vector quicksort does the work, on integer keys.
#include "runtime/numerics/sorting.h"

#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <bit>
#include <cmath>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

using std::int64_t;
using std::uint64_t;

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

// Sorts words that hold the high bits of a key above its position, which breaks ties. The few keys that
// only their low bits tell apart are put right afterwards.
template <class Value>
void find_order(std::span<const Value> values, int64_t* order) {
  if (values.empty()) return;
  int64_t lowest = std::numeric_limits<int64_t>::max(), highest = std::numeric_limits<int64_t>::min();
  for (std::size_t i = 0; i < values.size(); ++i) {
    order[i] = key_of(values[i]);
    lowest = std::min(lowest, order[i]);
    highest = std::max(highest, order[i]);
  }
  const auto offset = [&](int64_t key) { return static_cast<uint64_t>(key) - static_cast<uint64_t>(lowest); };
  const auto position_bits = static_cast<int>(std::bit_width(values.size()));
  const int dropped = std::max(0, position_bits - std::countl_zero(offset(highest)));
  const std::span words(reinterpret_cast<uint64_t*>(order), values.size());
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = (offset(order[i]) >> dropped << position_bits) | i;
  hwy::VQSort(words.data(), words.size(), hwy::SortAscending());

  const uint64_t positions = (uint64_t{1} << position_bits) - 1;
  const auto whole_key = [&](uint64_t i) { return std::pair(key_of(values[i]), i); };
  for (std::size_t begin = 0, end = 0; begin < words.size(); begin = end) {
    const uint64_t last_alike = words[begin] | positions;
    for (; end < words.size() && words[end] <= last_alike; ++end) words[end] &= positions;
    if (dropped == 0 || end - begin == 1) continue;
    const std::span alike = words.subspan(begin, end - begin);
    if (!std::ranges::is_sorted(alike, {}, whole_key)) std::ranges::sort(alike, {}, whole_key);
  }
}

template <class Value>
void sort_order(const Operand* arguments, const Operand* result) noexcept {
  find_order<Value>(
      {static_cast<const Value*>(arguments[0].data), static_cast<std::size_t>(result->shape[0])},
      static_cast<int64_t*>(result->data));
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

std::vector<int64_t> ascending_order(std::span<const double> values) {
  std::vector<int64_t> order(values.size());
  find_order(values, order.data());
  return order;
}

std::span<const Extern> sorting_externs() { return kExterns; }

}  // namespace bnm::runtime
