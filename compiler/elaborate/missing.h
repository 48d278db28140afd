// A missing value says where it came from: a real is a quiet NaN with that as its payload, which arithmetic
// carries along, and an int or a string is the payload above the lowest int.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "compiler/ir/ir.h"

namespace bnm::elaborate {

struct Missing {
  std::int64_t origin;        // Index into Program::origins.
  std::int64_t position = 0;  // Row-major, within a field of a data file.

  static constexpr int kPositionBits = 36;
  static constexpr std::int64_t kPayload = (std::int64_t{1} << 51) - 1;
  static constexpr std::int64_t kOrigins = kPayload >> kPositionBits;
  static constexpr std::int64_t kQuietNan = 0x7FF8000000000000;
  static constexpr std::int64_t kLowestInt = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kLowestPresentInt = kLowestInt + kPayload + 1;

  [[nodiscard]] std::int64_t encode(ir::Scalar scalar) const {
    return (scalar == ir::Scalar::Real ? kQuietNan : kLowestInt) | ((origin + 1) << kPositionBits) | position;
  }

  static std::optional<Missing> decode(ir::Scalar scalar, std::int64_t bits) {
    const bool marked =
        scalar == ir::Scalar::Real ? (bits & kQuietNan) == kQuietNan : bits < kLowestPresentInt;
    const std::int64_t origin = ((bits & kPayload) >> kPositionBits) - 1;
    if (!marked || origin < 0) return std::nullopt;
    return Missing{origin, bits & ((std::int64_t{1} << kPositionBits) - 1)};
  }
};

}  // namespace bnm::elaborate
