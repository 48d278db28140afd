// The inner loops of a product. They are compiled once for each instruction set.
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

// kPanelRows rows of a matrix: the columns that are not all zero, one after another, and their numbers.
struct Panel {
  const double* values;
  const std::int32_t* columns;
  std::int64_t count;
};

// out = panels times vector, where each element of `vector` and `out` is `lanes` adjacent doubles.
struct PanelBlock {
  const Panel* panels;
  const double* vector;
  double* out;
  std::int64_t rows;
  std::int64_t lanes;  // 1, or whole registers.
  bool is_upwards;     // Whether the last panel comes first.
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
  // Vectors run along the lanes, or else down a panel.
  void (*by_panels)(const PanelBlock&);
  bool (*is_finite)(const double* values, std::int64_t count);
  // The shape on which `by_columns` is fastest.
  std::int64_t tile_rows;
  std::int64_t tile_columns;
};

namespace baseline {
extern const Kernels kKernels;
}
// These two are for x86-64 only.
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

// The best that this machine can run, with registers of at most this many doubles.
const Kernels& kernels_for(std::int64_t vector_width);

}  // namespace bnm::runtime
