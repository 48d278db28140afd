// The kernels for operands as they lie.
#include "runtime/numerics/matmul_kernels.h"

#include <cstring>

#include "runtime/numerics/matmul_registers.h"

namespace bnm::runtime::BNM_TARGET {
namespace {

using std::int64_t;

// Taller tiles measured only 2% faster, on strips one vector wide.
constexpr int kMostTileRows = 12;

constexpr int tile_rows(int vectors) {
  return kSumRegisters / vectors < kMostTileRows ? kSumRegisters / vectors : kMostTileRows;
}

// A strip of columns, as offsets into a row. Its last vector may overlap the one before: both then compute
// the same sums, which covers a ragged edge with no mask and no access out of bounds.
struct Strip {
  int64_t first;
  int64_t step;
  int64_t last;
};

// Computes a strip from `row` down, in tiles of Rows x Vectors registers and then one shorter tile.
// An element of the left operand is LeftWidth doubles: 1, which is broadcast, or Width.
template <int Width, int LeftWidth, int Rows, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_strip(const Block& block, const Strip& strip, int64_t row = 0) {
  const auto offset = [&](int vector) {
    return vector == Vectors - 1 ? strip.last : strip.first + vector * (LeftWidth == 1 ? Width : strip.step);
  };
  for (; row + Rows <= block.rows; row += Rows) {
    const auto for_each_sum = [&](const auto& body) {
      double* out = block.out + row * block.out_row_step;
      const int64_t out_row_step = block.out_row_step;
      unroll<Rows>([&]<int R>() {
        unroll<Vectors>([&]<int V>() { body(R, V, out + R * out_row_step + offset(V)); });
      });
    };
    Vector<Width> sums[Rows][Vectors];
    if (block.resume) {
      for_each_sum([&](int r, int v, const double* out) { sums[r][v] = load<Width>(out); });
    } else {
      for_each_sum([&](int r, int v, const double*) { sums[r][v] = Vector<Width>{}; });
    }
    const double* left = block.left + row * block.left_row_step;
    const double* right = block.right;
    for (int64_t k = block.depth; k > 0; --k) {
      Vector<Width> right_row[Vectors];
      unroll<Vectors>([&]<int V>() { right_row[V] = load<Width>(right + offset(V)); });
      unroll<Rows>([&]<int R>() {
        const auto factor = load<LeftWidth>(left + R * block.left_row_step);
        unroll<Vectors>([&]<int V>() { sums[R][V] += factor * right_row[V]; });
      });
      left += block.left_depth_step;
      right += block.right_depth_step;
    }
    for_each_sum([&](int r, int v, double* out) { store<Width>(out, sums[r][v]); });
  }
  if constexpr (Rows > 1) {
    if (row < block.rows) multiply_strip<Width, LeftWidth, Rows - 1, Vectors>(block, strip, row);
  }
}

// Covers the columns from `column` on with the widest strips that fit.
template <int Width, int Vectors, int Rows = tile_rows(Vectors)>
void multiply_columns(const Block& block, int64_t& column) {
  // A lone vector has no neighbour to overlap, so it needs its full width.
  constexpr int64_t kFewest = Vectors == 1 ? Width : (Vectors - 1) * Width + 1;
  while (block.columns - column >= kFewest) {
    const int64_t end = column + Vectors * Width < block.columns ? column + Vectors * Width : block.columns;
    multiply_strip<Width, 1, Rows, Vectors>(block, {column, Width, end - Width});
    column = end;
  }
  if (column == block.columns) return;
  if constexpr (Vectors > 1) {
    multiply_columns<Width, (Vectors > kTileVectors ? kTileVectors : Vectors - 1)>(block, column);
  } else if constexpr (Width > 1) {
    multiply_columns<Width / 2, (Width > 2 ? 2 : 1), 4>(block, column);
  }
}

void multiply_by_columns(const Block& block) {
  int64_t column = 0;
  if (block.rows == 1) {
    multiply_columns<kWidth, kSumsInFlight, 1>(block, column);
  } else {
    multiply_columns<kWidth, kTileVectors>(block, column);
  }
}

// One short row has too few sums to hide their latency, so each is split into interleaved parts.
template <int Vectors>
[[gnu::flatten]] void multiply_by_few_columns(const Block& block) {
  if constexpr (Vectors > 1) {
    if (block.columns <= int64_t{Vectors - 1} * kWidth) return multiply_by_few_columns<Vectors - 1>(block);
  } else if (block.columns < kWidth) {
    return multiply_by_columns(block);
  }
  constexpr int kParts = (kSumsInFlight + Vectors - 1) / Vectors;
  const auto offset = [&](int64_t vector) {
    return vector == Vectors - 1 ? block.columns - kWidth : vector * kWidth;
  };
  Vector<kWidth> sums[kParts][Vectors];
  unroll<kParts>([&]<int P>() { unroll<Vectors>([&]<int V>() { sums[P][V] = Vector<kWidth>{}; }); });
  const auto add_row = [&]<int P>(int64_t k) {
    const double* right = block.right + k * block.right_depth_step;
    unroll<Vectors>([&]<int V>() {
      sums[P][V] += block.left[k * block.left_depth_step] * load<kWidth>(right + offset(V));
    });
  };
  int64_t k = 0;
  for (; k + kParts <= block.depth; k += kParts)
    unroll<kParts>([&]<int P>() { add_row.template operator()<P>(k + P); });
  for (; k < block.depth; ++k) add_row.template operator()<0>(k);
  unroll<Vectors>([&]<int V>() {
    unroll<kParts - 1>([&]<int P>() { sums[0][V] += sums[P + 1][V]; });
    store<kWidth>(block.out + offset(V), sums[0][V]);
  });
}

template <int Width>
void multiply_by_lanes(const Block& block, int64_t lanes) {
  if constexpr (Width > 2) {
    if (lanes < Width) return multiply_by_lanes<Width / 2>(block, lanes);
  }
  constexpr int kRows = kSumsInFlight / 2;
  for (int64_t column = 0; column < block.columns; column += 2) {
    Block part = block;
    for (int64_t lane = 0; lane < lanes; lane += Width) {
      part.left = block.left + lane;
      const int64_t first = column * lanes + lane;
      if (column + 1 < block.columns) {
        multiply_strip<Width, Width, kRows, 2>(part, {first, lanes, first + lanes});
      } else {
        multiply_strip<Width, Width, kRows, 1>(part, {first, lanes, first});
      }
    }
  }
}

// Halves the sums down to scalars, taking in the products from `k` on as they come to fit.
template <int Width, int Rows>
void finish_dots(const Block& block, const double* left, int64_t k, Vector<Width> (&sums)[Rows],
                 double* out) {
  if (k + Width <= block.depth) {
    const auto right = load<Width>(block.right + k);
    unroll<Rows>([&]<int R>() { sums[R] += load<Width>(left + R * block.left_row_step + k) * right; });
    k += Width;
  }
  if constexpr (Width == 1) {
    unroll<Rows>([&]<int R>() { out[R * block.out_row_step] = sums[R]; });
  } else {
    Vector<Width / 2> folded[Rows];
    unroll<Rows>([&]<int R>() {
      const Vector<Width> sum = sums[R];
      Vector<Width / 2> halves[2];
      std::memcpy(halves, &sum, sizeof sum);
      folded[R] = halves[0] + halves[1];
    });
    finish_dots<Width / 2>(block, left, k, folded, out);
  }
}

// Dot products of Rows rows at a time, each as two interleaved sums. It goes up from the last row, since the
// other kernels go down: in a gradient, each pass over a matrix then starts with what is still in the cache.
template <int Rows>
[[gnu::flatten]] void multiply_by_depth(const Block& block, int64_t row) {
  constexpr int64_t kStep = int64_t{2} * kWidth;
  while (row >= Rows) {
    row -= Rows;
    const double* left = block.left + row * block.left_row_step;
    Vector<kWidth> even[Rows], odd[Rows];
    unroll<Rows>([&]<int R>() { even[R] = odd[R] = Vector<kWidth>{}; });
    int64_t k = 0;
    for (; k + kStep <= block.depth; k += kStep) {
      unroll<Rows>([&]<int R>() {
        const double* from = left + R * block.left_row_step + k;
        even[R] += load<kWidth>(from) * load<kWidth>(block.right + k);
        odd[R] += load<kWidth>(from + kWidth) * load<kWidth>(block.right + k + kWidth);
      });
    }
    unroll<Rows>([&]<int R>() { even[R] += odd[R]; });
    finish_dots<kWidth>(block, left, k, even, block.out + row * block.out_row_step);
  }
  if constexpr (Rows > 1) multiply_by_depth<1>(block, row);
}

}  // namespace

constinit const Kernels kKernels{
    .by_columns = multiply_by_columns,
    .by_few_columns = multiply_by_few_columns<kTileVectors>,
    .by_depth = [](const Block& block) { multiply_by_depth<kSumsInFlight / 2>(block, block.rows); },
    .by_lanes = multiply_by_lanes<kWidth>,
    .by_panels = multiply_by_panels,
    .is_finite = is_finite,
    .tile_rows = tile_rows(kTileVectors),
    .tile_columns = int64_t{kTileVectors} * kWidth,
};

}  // namespace bnm::runtime::BNM_TARGET
