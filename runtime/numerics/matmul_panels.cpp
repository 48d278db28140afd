#include "runtime/numerics/matmul_panels.h"

#include <algorithm>
#include <array>
#include <new>
#include <numeric>

#include "runtime/numerics/extern_topics.h"
#include "runtime/numerics/matmul_kernels.h"
#include "runtime/numerics/matmul_tasks.h"

namespace bnm::runtime {
namespace {

using std::int32_t;
using std::int64_t;

// The room holds this, a Panel for each band of rows, the values, and the lists of columns.
struct Header {
  const Kernels* kernels = nullptr;  // Null if there are no panels.
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t kept = 0;  // Columns, over all panels.
  bool has_gaps = false;
  bool is_transposed = false;
};
static_assert(sizeof(Header) <= kPanelRows * sizeof(double) && sizeof(Panel) <= kPanelRows * sizeof(double));

// A few long rows would be mostly padding.
bool suits_panels(int64_t rows, int64_t depth) {
  return rows > 0 && depth > 0 && (rows >= 4 * kPanelRows || depth <= 8 * kPanelRows);
}

void cut_into_panels(const Operand* arguments, const Operand* result) noexcept {
  const auto* matrix = static_cast<const double*>(arguments[0].data);
  const bool is_transposed = *static_cast<const int64_t*>(arguments[1].data) != 0;
  const int64_t rows = arguments[0].shape[is_transposed ? 1 : 0],
                depth = arguments[0].shape[is_transposed ? 0 : 1];
  const int64_t row_step = is_transposed ? 1 : depth, depth_step = is_transposed ? rows : 1;
  if (result->shape[0] < kPanelRoom) return;
  auto* room = static_cast<double*>(result->data);
  Header& header = *new (room) Header{.rows = rows, .depth = depth, .is_transposed = is_transposed};
  if (!suits_panels(rows, depth) || result->shape[0] < ((rows / kPanelRows) + 2) * (depth + 1) * kPanelRoom)
    return;
  header.kernels = &kernels_for(*static_cast<const int64_t*>(arguments[2].data));

  const int64_t count = divide_up(rows, kPanelRows);
  auto* panels = reinterpret_cast<Panel*>(room + kPanelRows);
  double* values = room + ((count + 1) * kPanelRows);
  // Panels whose columns are adjacent all share this list, which then stays in the cache.
  auto* every_column = reinterpret_cast<int32_t*>(values + (count * depth * kPanelRows));
  std::iota(every_column, every_column + depth, 0);
  int32_t* columns = every_column + depth;
  for (int64_t first = 0; first < rows; first += kPanelRows) {
    Panel& panel = *new (panels++) Panel{values, columns, 0};
    for (int32_t k = 0; k < depth; ++k) {
      for (int64_t row = first; row < first + kPanelRows; ++row)
        values[row - first] = row < rows ? matrix[(row * row_step) + (k * depth_step)] : 0;
      if (std::all_of(values, values + kPanelRows, [](double value) { return value == 0; })) continue;
      columns[panel.count++] = k;
      values += kPanelRows;
    }
    if (panel.count > 0 && columns[panel.count - 1] - columns[0] == panel.count - 1) {
      panel.columns = every_column + columns[0];
    } else {
      columns += panel.count;
    }
    header.kept += panel.count;
  }
  header.has_gaps = header.kept < count * depth;
}

constexpr std::array kExterns{
    Extern{"cut_into_panels", "(real[N, M], int, int) -> real[n]", cut_into_panels},
};

}  // namespace

std::span<const Extern> panel_externs() { return kExterns; }

void multiply_panels(const Product* product, const double* panels) noexcept {
  const Header& header = *std::launder(reinterpret_cast<const Header*>(panels));
  const Kernels* kernels = header.kernels;
  const double* vector = header.is_transposed ? product->a : product->b;
  const int64_t lanes = product->a_lanes * product->b_lanes;
  if (kernels == nullptr || (lanes > 1 && lanes < product->vector_width) ||
      (header.has_gaps && !kernels->is_finite(vector, header.depth * lanes))) {
    return multiply(product);
  }
  // Each product starts at the end where the last one stopped, with what is still in the cache.
  thread_local bool is_upwards = false;
  is_upwards = lanes == 1 && !is_upwards;
  const auto* all = std::launder(reinterpret_cast<const Panel*>(panels + kPanelRows));
  const int64_t work = header.kept * kPanelRows * (lanes + kFetchCost);
  share_out(product->may_fork != 0 ? work : 0, header.rows, kPanelRows,
            [&, upwards = is_upwards](int64_t first, int64_t rows) {
              kernels->by_panels(
                  {all + (first / kPanelRows), vector, product->c + (first * lanes), rows, lanes, upwards});
            });
}

}  // namespace bnm::runtime
