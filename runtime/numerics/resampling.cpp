// The search behind systematic resampling: which weight lies under each of n evenly spaced places.
// Each point marks the first place that is its own, and one with no place is overwritten by the next. A
// running maximum then fills the gaps. Lengths are whole numbers of ticks, so every vector width gives the
// same result.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "runtime/numerics/extern_topics.h"

// Highway compiles this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/numerics/resampling.cpp"
#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bnm::runtime::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint64_t;
using Words = hn::CappedTag<uint64_t, 8>;
using Reals = hn::Rebind<double, Words>;
constexpr std::size_t kLanes = hn::MaxLanes(Words());

// The running sums or maxima of the lanes.
template <bool IsSum, std::size_t Gap = 1>
HWY_INLINE hn::Vec<Words> running(hn::Vec<Words> v) {
  if constexpr (Gap < kLanes) {
    const auto earlier = hn::SlideUpLanes(Words(), v, Gap);
    return running<IsSum, 2 * Gap>(IsSum ? hn::Add(v, earlier) : hn::Max(v, earlier));
  }
  return v;
}

HWY_INLINE hn::Vec<Words> last_lane(hn::Vec<Words> v) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(Words(), hn::Set(Words(), kLanes - 1)));
}

// Calls visit(first, count) on whole vectors, for which the count is a constant, and then on the rest.
template <class Visit>
HWY_INLINE void by_vectors(std::size_t size, const Visit& visit) {
  std::size_t first = 0;
  for (; first + kLanes <= size; first += kLanes) visit(first, kLanes);
  if (first < size) visit(first, size - first);
}

void mark_places(std::span<const double> weights, double total, double all_ticks, uint64_t first_tick,
                 int tick_bits, std::span<uint64_t> points) {
  const double lift = total < 1e-250 ? 1e250 : 1;  // Dividing by a tiny total would overflow.
  const auto ticks_per_weight = hn::Set(Reals(), all_ticks / (total * lift));
  constexpr std::size_t kBlock = 256;
  std::array<uint64_t, kBlock> places;
  std::size_t cleared = 0;
  auto reached = hn::Set(Words(), first_tick);
  for (std::size_t first = 0; first < weights.size(); first += kBlock) {
    const std::size_t size = std::min(kBlock, weights.size() - first);
    by_vectors(size, [&](std::size_t k, std::size_t count) HWY_ATTR {
      const auto lifted = hn::Mul(hn::LoadN(Reals(), &weights[first + k], count), hn::Set(Reals(), lift));
      const auto ticks = hn::ConvertInRangeTo(Words(), hn::Mul(lifted, ticks_per_weight));
      const auto ends = running<true>(ticks);
      hn::StoreU(hn::ShiftRightSame(hn::Add(reached, hn::Sub(ends, ticks)), tick_bits), Words(), &places[k]);
      reached = hn::Add(reached, last_lane(ends));
    });
    // Clearing only now brings the places into the nearest cache, where scattered stores are quick.
    const std::size_t wanted = std::clamp(places[size - 1] + 1, cleared, points.size());
    std::fill(points.data() + cleared, points.data() + wanted, 0);
    cleared = wanted;
    for (std::size_t k = 0; k < size && places[k] < wanted; ++k) points[places[k]] = first + k;
  }
  std::fill(points.data() + cleared, points.data() + points.size(), 0);
}

void fill_gaps(std::span<uint64_t> points) {
  auto latest = hn::Zero(Words());
  by_vectors(points.size(), [&](std::size_t k, std::size_t count) HWY_ATTR {
    const auto marks = running<false>(hn::LoadN(Words(), &points[k], count));
    hn::StoreN(hn::Max(latest, marks), Words(), &points[k], count);
    latest = hn::Max(latest, last_lane(marks));
  });
}

// Takes the weights, their total, and the part of a spacing by which the places are shifted back.
void find_points(const Operand* arguments, const Operand* result) {
  const std::span weights(static_cast<const double*>(arguments[0].data), arguments[0].shape[0]);
  const double total = *static_cast<const double*>(arguments[1].data);
  const double shift = *static_cast<const double*>(arguments[2].data);
  const std::span points(static_cast<uint64_t*>(result->data), result->shape[0]);

  const int tick_bits = 61 - static_cast<int>(std::bit_width(points.size()));
  // It covers all rounding, so that points of no weight at the end start beyond the last place.
  const double margin = 1 + (1e-15 * static_cast<double>(weights.size()));
  mark_places(weights, total, static_cast<double>(points.size() << tick_bits) * margin,
              std::llrint(std::ldexp(shift, tick_bits)), tick_bits, points);
  fill_gaps(points);
}

}  // namespace
}  // namespace bnm::runtime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bnm::runtime {
namespace {

HWY_EXPORT(find_points);

void points_at_places(const Operand* arguments, const Operand* result) noexcept {
  HWY_DYNAMIC_DISPATCH(find_points)(arguments, result);
}

constexpr std::array kExterns{
    Extern{"points_at_places", "(real[N], real, real, int) -> int[n]", points_at_places},
};

}  // namespace

std::span<const Extern> resampling_externs() { return kExterns; }

}  // namespace bnm::runtime
#endif
