// The register-blocked product behind `@`.
#pragma once

#include <cstdint>

namespace bnm::runtime {

// C = A B, with A rows x depth and B depth x columns, all row-major. C overlaps neither.
// Inside a loop that runs on SIMD lanes, an operand may hold one matrix for each lane, interleaved:
// element e of lane l is at [e * lanes + l]. C is interleaved if either operand is.
struct Product {
  const double* a;
  const double* b;
  double* c;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t a_lanes;       // 1, or the lane count: 2, 4, 8, 16 or 32.
  std::int64_t b_lanes;       // Likewise. Two counts above 1 are equal.
  std::int64_t vector_width;  // Doubles in a register of the target: 8 (AVX-512), 4 (AVX2 and FMA) or 2.
  std::int64_t may_fork;      // Whether a large product may use threads. They never change the result.
};

void multiply(const Product* product) noexcept;

}  // namespace bnm::runtime
