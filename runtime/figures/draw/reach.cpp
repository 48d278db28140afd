#include "runtime/figures/draw/reach.h"

#include "runtime/figures/draw/heatmap.h"

namespace bnm::figures {
namespace {

void include(const Numbers& values, const Axis& axis, Extent& extent) {
  for (const double value : values) {
    if (can_show(axis, value)) extent.include(value);
  }
}

void include_cells(const Numbers& centres, const Axis& axis, Extent& extent) {
  Numbers edges = cell_edges(centres, axis.is_log);
  for (double& edge : edges) edge = axis.is_log ? std::pow(10, edge) : edge;
  include(edges, axis, extent);
}

void include_points(const Series& series, const Panel& panel, Reaches& reaches) {
  const auto [first, last] = std::minmax(panel.x.limits[0], panel.x.limits[1]);
  const bool is_curve = series.shape == Shape::Line || series.shape == Shape::Band;
  // A long curve runs from side to side of the frame.
  Extent& across = is_curve && series.x.size() > 30 && std::ranges::is_sorted(series.x) ? reaches.x.exact
                                                                                        : reaches.x.loose;
  for (const Numbers* values : {&series.y, &series.low, &series.high}) {
    for (std::size_t k = 0; k < values->size(); ++k) {
      if (!can_show(panel.y, (*values)[k])) continue;
      if (!series.x.empty()) {
        if (!can_show(panel.x, series.x[k])) continue;
        across.include(series.x[k]);
        if (series.x[k] < first || series.x[k] > last) continue;
      }
      reaches.y.loose.include((*values)[k]);
    }
  }
}

}  // namespace

Reaches reaches_of(const Panel& panel) {
  Reaches reaches;
  include(panel.x.span, panel.x, reaches.x.exact);
  include(panel.y.span, panel.y, reaches.y.exact);
  for (const Series& series : panel.series) {
    if (series.shape == Shape::Heatmap) {
      include_cells(series.x, panel.x, reaches.x.exact);
      include_cells(series.y, panel.y, reaches.y.exact);
      include(series.z, panel.z, reaches.z.exact);
      continue;
    }
    include_points(series, panel, reaches);
    include(series.left, panel.x, reaches.x.loose);
    include(series.right, panel.x, reaches.x.loose);
    if (series.shape == Shape::Upright) include(series.x, panel.x, reaches.x.loose);
    if (series.shape == Shape::Bars) include({0}, panel.y, reaches.y.exact);
    // The shortest bar on a log axis still has a length.
    if (series.shape == Shape::Bars && panel.y.is_log)
      include({reaches.y.loose.low / 2}, panel.y, reaches.y.exact);
  }
  if (panel.y.is_whole && std::ranges::count(panel.series, Shape::Raster, &Series::shape) > 0)
    include({reaches.y.loose.low - 0.5, reaches.y.loose.high + 0.5}, panel.y, reaches.y.exact);
  if (const auto count = static_cast<double>(panel.x.categories.size()); count > 0)
    include({-0.5, count - 0.5}, panel.x, reaches.x.exact);
  if (Extent& z = reaches.z.exact; panel.is_diverging && !z.is_empty()) {
    z = panel.z.is_log ? Extent{std::min(z.low, 1 / z.high), std::max(z.high, 1 / z.low)}
                       : Extent{std::min(z.low, -z.high), std::max(z.high, -z.low)};
  }
  return reaches;
}

}  // namespace bnm::figures
