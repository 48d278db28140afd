// What the kernels of products share. They are compiled once for each instruction set, with its flags and
// with BNM_TARGET naming its namespace. Use no inline function of another header in them: the linker could
// pick their copy for a CPU that cannot run it.
#pragma once

#include <cstring>

#include "runtime/numerics/matmul_kernels.h"

namespace bnm::runtime::BNM_TARGET {

// A tile's sums, one row of its right operand and one element of its left must all fit in registers.
#if defined(__AVX512F__)
constexpr int kWidth = 8, kSumRegisters = 24, kTileVectors = 4;
#elif defined(__AVX2__)
constexpr int kWidth = 4, kSumRegisters = 12, kTileVectors = 2;
#elif defined(__aarch64__)
constexpr int kWidth = 2, kSumRegisters = 24, kTileVectors = 4;
#else
constexpr int kWidth = 2, kSumRegisters = 12, kTileVectors = 2;
#endif

// Independent sums that keep two FMA units with a latency of four cycles busy.
constexpr int kSumsInFlight = 8;

template <int Width>
struct VectorOf {
  using Type [[gnu::vector_size(Width * sizeof(double))]] = double;
};
template <>
struct VectorOf<1> {
  using Type = double;
};
template <int Width>
using Vector = typename VectorOf<Width>::Type;

template <int Width>
Vector<Width> load(const double* from) {
  Vector<Width> value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <int Width>
void store(double* to, Vector<Width> value) {
  std::memcpy(to, &value, sizeof value);
}

// Calls body.operator()<I>() for each I below Count, so that arrays indexed by I live in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unroll(const Body& body) {
  if constexpr (Count > 0) {
    unroll<Count - 1>(body);
    body.template operator()<Count - 1>();
  }
}

// These are in matmul_panel_kernels.cpp.
void multiply_by_panels(const PanelBlock& block);
bool is_finite(const double* values, std::int64_t count);

}  // namespace bnm::runtime::BNM_TARGET
