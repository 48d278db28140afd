// The kernels for a matrix that has been cut into panels.
#include "runtime/numerics/matmul_panels.h"
#include "runtime/numerics/matmul_registers.h"

namespace bnm::runtime::BNM_TARGET {
namespace {

using std::int64_t;

// Computes `rows` rows of a panel, which are at most Rows, for Vectors registers of lanes.
template <int Rows, int Vectors>
[[gnu::flatten]] void multiply_panel_tile(const Panel& panel, const double* values, const double* vector,
                                          double* out, int64_t lanes, int64_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_panel_tile<Rows - 1, Vectors>(panel, values, vector, out, lanes, rows);
  }
  Vector<kWidth> sums[Rows][Vectors];
  unroll<Rows>([&]<int R>() { unroll<Vectors>([&]<int V>() { sums[R][V] = Vector<kWidth>{}; }); });
  for (int64_t k = 0; k < panel.count; ++k, values += kPanelRows) {
    const double* element = vector + panel.columns[k] * lanes;
    Vector<kWidth> factors[Vectors];
    unroll<Vectors>([&]<int V>() { factors[V] = load<kWidth>(element + int64_t{V} * kWidth); });
    unroll<Rows>([&]<int R>() { unroll<Vectors>([&]<int V>() { sums[R][V] += values[R] * factors[V]; }); });
  }
  unroll<Rows>([&]<int R>() {
    unroll<Vectors>([&]<int V>() { store<kWidth>(out + R * lanes + int64_t{V} * kWidth, sums[R][V]); });
  });
}

template <int Vectors>
void multiply_panel_on_lanes(const Panel& panel, const double* vector, double* out, int64_t lanes,
                             int64_t rows) {
  constexpr int kRows = kPanelRows * Vectors <= kSumRegisters ? kPanelRows : kPanelRows / 2;
  for (int64_t row = 0; row < rows; row += kRows) {
    for (int64_t lane = 0; lane < lanes; lane += int64_t{Vectors} * kWidth) {
      multiply_panel_tile<kRows, Vectors>(panel, panel.values + row, vector + lane, out + row * lanes + lane,
                                          lanes, rows - row);
    }
  }
}

constexpr int kPanelVectors = kPanelRows / kWidth;
// Each sum down a panel is split into this many interleaved parts, to hide its latency.
constexpr int kPanelParts = kPanelVectors > 2 ? 2 : 4;
constexpr int kMostPanels = kSumRegisters >= 16 ? 16 / (kPanelParts * kPanelVectors) : 1;

// Stores fewer than kPanelRows doubles, in the pieces in which compiled code will load them.
void store_short(double* to, const double* from, int64_t count) {
  unroll<3>([&]<int Step>() {
    constexpr int64_t kPiece = 4 >> Step;
    const int64_t first = count & -(2 * kPiece);
    if ((count & kPiece) != 0) std::memcpy(to + first, from + first, kPiece * sizeof(double));
  });
}

// Computes `count` panels from `first` on, at most Panels, which have the same columns.
template <int Panels>
[[gnu::flatten]] void multiply_alike_panels(const PanelBlock& block, int64_t first, int64_t count) {
  if constexpr (Panels > 1) {
    if (count < Panels) return multiply_alike_panels<Panels - 1>(block, first, count);
  }
  const Panel& panel = block.panels[first];
  constexpr int kVectors = Panels * kPanelVectors;
  Vector<kWidth> sums[kPanelParts][kVectors];
  unroll<kPanelParts>([&]<int P>() { unroll<kVectors>([&]<int V>() { sums[P][V] = Vector<kWidth>{}; }); });
  const auto add_column = [&]<int P>(int64_t k) {
    const double factor = block.vector[panel.columns[k]];
    unroll<kVectors>([&]<int V>() {
      const double* column = panel.values + (V / kPanelVectors * panel.count + k) * kPanelRows;
      sums[P][V] += factor * load<kWidth>(column + int64_t{V % kPanelVectors} * kWidth);
    });
  };
  int64_t k = 0;
  for (; k + kPanelParts <= panel.count; k += kPanelParts)
    unroll<kPanelParts>([&]<int P>() { add_column.template operator()<P>(k + P); });
  unroll<kPanelParts - 1>([&]<int P>() {
    if (k + P < panel.count) add_column.template operator()<P>(k + P);
  });

  double* out = block.out + first * kPanelRows;
  constexpr int64_t kLastPanel = (Panels - 1) * kPanelRows;
  const int64_t last_rows = block.rows - first * kPanelRows - kLastPanel;
  double padded[kPanelRows];
  double* last = last_rows >= kPanelRows ? out + kLastPanel : padded;
  unroll<kVectors>([&]<int V>() {
    unroll<kPanelParts - 1>([&]<int P>() { sums[0][V] += sums[P + 1][V]; });
    constexpr int64_t kRow = int64_t{V} * kWidth;
    store<kWidth>(kRow < kLastPanel ? out + kRow : last + (kRow - kLastPanel), sums[0][V]);
  });
  if (last_rows < kPanelRows) store_short(out + kLastPanel, padded, last_rows);
}

void multiply_down_panels(const PanelBlock& block, int64_t count) {
  const int64_t step = block.is_upwards ? -1 : 1;
  for (int64_t done = 0, place = block.is_upwards ? count - 1 : 0; done < count;) {
    const auto is_alike = [&](const Panel& other) {
      return other.columns == block.panels[place].columns && other.count == block.panels[place].count;
    };
    int64_t alike = 1;
    while (alike < kMostPanels && done + alike < count && is_alike(block.panels[place + alike * step]))
      ++alike;
    multiply_alike_panels<kMostPanels>(block, block.is_upwards ? place + 1 - alike : place, alike);
    done += alike;
    place += alike * step;
  }
}

}  // namespace

void multiply_by_panels(const PanelBlock& block) {
  const int64_t count = (block.rows + kPanelRows - 1) / kPanelRows;
  if (block.lanes == 1) return multiply_down_panels(block, count);
  const auto multiply = block.lanes == kWidth ? multiply_panel_on_lanes<1> : multiply_panel_on_lanes<2>;
  for (int64_t row = 0; row < block.rows; row += kPanelRows) {
    multiply(block.panels[row / kPanelRows], block.vector, block.out + row * block.lanes, block.lanes,
             block.rows - row < kPanelRows ? block.rows - row : kPanelRows);
  }
}

// Zero times a number is zero unless the number is infinite or NaN.
[[gnu::flatten]] bool is_finite(const double* values, int64_t count) {
  Vector<kWidth> sums[kSumsInFlight];
  unroll<kSumsInFlight>([&]<int P>() { sums[P] = Vector<kWidth>{}; });
  int64_t k = 0;
  for (constexpr int64_t kStep = int64_t{kSumsInFlight} * kWidth; k + kStep <= count; k += kStep)
    unroll<kSumsInFlight>([&]<int P>() { sums[P] += 0.0 * load<kWidth>(values + k + int64_t{P} * kWidth); });
  for (; k + kWidth <= count; k += kWidth) sums[0] += 0.0 * load<kWidth>(values + k);
  unroll<kSumsInFlight - 1>([&]<int P>() { sums[0] += sums[P + 1]; });
  double total = 0;
  for (; k < count; ++k) total += 0.0 * values[k];
  unroll<kWidth>([&]<int Lane>() { total += sums[0][Lane]; });
  return total == 0;
}

}  // namespace bnm::runtime::BNM_TARGET
