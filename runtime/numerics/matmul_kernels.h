// The inner loops of a product. matmul_kernels.cpp is compiled once for each instruction set.
#pragma once

#include <cstdint>

namespace bnm::runtime {

// out[i, j] = sum over k of left[i, k] right[k, j], on parts of larger arrays. Steps count doubles.
struct Block {
  const double* left;
  const double* right;
  double* out;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t left_row_step;
  std::int64_t left_depth_step;
  std::int64_t right_depth_step;
  std::int64_t out_row_step;
  bool resume = false;  // Whether the sums start from `out` rather than from zero.
};

// In each kernel, the order of a sum depends on the depth alone. So cutting a block by rows or columns
// never changes a bit of the result, and nor does cutting by depth where `resume` is honoured.
struct Kernels {
  // Vectors run along the columns.
  void (*by_columns)(const Block&);
  // The same for one row of at most `tile_columns`, in another order. It ignores `resume`.
  void (*by_few_columns)(const Block&);
  // Vectors run along the depth. Needs one column and depth steps of 1, and ignores `resume`.
  void (*by_depth)(const Block&);
  // Vectors run along the lanes: each element of the three arrays is `lanes` adjacent doubles.
  void (*by_lanes)(const Block&, std::int64_t lanes);
  // The shape on which `by_columns` is fastest.
  std::int64_t tile_rows;
  std::int64_t tile_columns;
};

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;    // x86-64 only.
extern const Kernels kAvx512Kernels;  // x86-64 only.

}  // namespace bnm::runtime
