// The search behind systematic resampling: which weight lies under each of n evenly spaced places.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

// Takes the weights, their total, and the part of a spacing by which the places are shifted back.
// Neither loop has a branch to mispredict, or a chain of more than one integer operation.
void points_at_places(const Operand* arguments, const Operand* result) noexcept {
  const std::span weights(static_cast<const double*>(arguments[0].data), arguments[0].shape[0]);
  const double total = *static_cast<const double*>(arguments[1].data);
  const double shift = *static_cast<const double*>(arguments[2].data);
  const std::span points(static_cast<std::int64_t*>(result->data), result->shape[0]);

  // Lengths are whole numbers of ticks. The margin covers all rounding, so that points of no weight at the
  // end start beyond the last place.
  const int tick_bits = 61 - static_cast<int>(std::bit_width(points.size()));
  const std::uint64_t end = points.size() << tick_bits;
  const double margin = 1 + (1e-15 * static_cast<double>(weights.size()));
  // Dividing by a tiny total would overflow.
  const double rescale = total < 1e-250 ? 1e250 : 1;
  const double ticks_per_weight = static_cast<double>(end) * margin / (total * rescale);

  // Each point marks the first place that is its own, and one with no place is overwritten by the next.
  std::ranges::fill(points, 0);
  auto reached = static_cast<std::uint64_t>(std::llrint(std::ldexp(shift, tick_bits)));
  for (std::int64_t i = 0; i < std::ssize(weights) && reached < end; ++i) {
    points[reached >> tick_bits] = i;
    reached += std::llrint(weights[i] * rescale * ticks_per_weight);
  }
  std::int64_t latest = 0;
  for (std::int64_t& point : points) {
    latest = point == 0 ? latest : point;
    point = latest;
  }
}

constexpr std::array kExterns{
    Extern{"points_at_places", "(real[N], real, real, int) -> int[n]", points_at_places},
};

}  // namespace

std::span<const Extern> resampling_externs() { return kExterns; }

}  // namespace bnm::runtime
