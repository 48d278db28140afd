// Sets the panels of a figure in rows and columns, with their frames aligned.
#include <map>

#include "runtime/figures/draw/bundled_files.h"
#include "runtime/figures/draw/panel.h"
#include "runtime/figures/draw/style.h"

namespace bnm::figures {
namespace {

// A row or a column: the length of its frames, the room that labels take on each side, and where its frames
// start.
struct Track {
  double frame = 0;
  double before = 0;
  double after = 0;
  double start = 0;
  double numbers = 0;
};
using Tracks = std::map<int, Track>;

// Gives the length of them all.
double set_out(Tracks& tracks) {
  constexpr double kEdge = 4;
  constexpr double kBetween = 10;
  double next = kEdge;
  for (auto& [index, track] : tracks) {
    track.start = next + track.before;
    next = track.start + track.frame + track.after + kBetween;
  }
  return std::ceil(next - kBetween + kEdge);
}

Point usual_size(const Panel& panel, std::size_t columns) {
  const double shrink = columns <= 2 ? 1 : 0.75;
  const bool has_rows = std::ranges::any_of(panel.series, [](const Series& series) {
    return series.shape == Shape::Raster || series.shape == Shape::Heatmap;
  });
  if (is_trace(panel))
    return {(columns == 1 ? kTraceWidth : kFrameWidth) * shrink,
            (has_rows ? kFrameHeight : kTraceHeight) * shrink};
  return {kFrameWidth * shrink, kFrameHeight * shrink};
}

Extent whole(const Reach& reach) {
  return {std::min(reach.loose.low, reach.exact.low), std::max(reach.loose.high, reach.exact.high)};
}

// Panels in one column that cover nearly the same times get the same axis, so that moments line up.
void share_times(const std::vector<Panel>& panels, std::vector<Reaches>& reaches) {
  const std::vector<Reaches> own = reaches;
  for (std::size_t k = 0; k < panels.size(); ++k) {
    for (std::size_t j = 0; j < panels.size(); ++j) {
      if (j == k || panels[j].column != panels[k].column || !panels[k].x.is_time || !panels[j].x.is_time)
        continue;
      if (panels[k].x.is_log != panels[j].x.is_log) continue;
      const Extent a = whole(own[k].x);
      const Extent b = whole(own[j].x);
      const double overlap = std::min(a.high, b.high) - std::max(a.low, b.low);
      if (!(overlap > 0.7 * (std::max(a.high, b.high) - std::min(a.low, b.low)))) continue;
      for (const double end : {a.low, a.high, b.low, b.high}) reaches[k].x.exact.include(end);
    }
  }
}

}  // namespace

extern "C" void bnm_render_figure(const Figure& figure, Format format, std::string& bytes) {
  use_bundled_files();
  const std::vector<Panel>& panels = figure.panels;
  Tracks columns;
  Tracks rows;  // By minus the row, since y runs up.
  std::vector<Reaches> reaches;
  for (const Panel& panel : panels) {
    columns[panel.column].frame = std::max(columns[panel.column].frame, panel.width);
    rows[-panel.row].frame = std::max(rows[-panel.row].frame, panel.height);
    reaches.push_back(reaches_of(panel));
  }
  share_times(panels, reaches);
  const Tracks asked_columns = columns;
  const Tracks asked_rows = rows;
  for (const Panel& panel : panels) {
    const Point size = usual_size(panel, columns.size());
    double& width = columns[panel.column].frame;
    double& height = rows[-panel.row].frame;
    if (asked_columns.at(panel.column).frame == 0) width = std::max(width, size.x);
    if (asked_rows.at(-panel.row).frame == 0) height = std::max(height, size.y);
  }

  std::vector<PanelLayout> layouts;
  for (std::size_t k = 0; k < panels.size(); ++k) {
    Track& column = columns[panels[k].column];
    layouts.emplace_back(panels[k], reaches[k], column.frame, rows[-panels[k].row].frame);
    column.numbers = std::max(column.numbers, layouts[k].numbers_width());
  }
  for (std::size_t k = 0; k < panels.size(); ++k) {
    Track& column = columns[panels[k].column];
    Track& row = rows[-panels[k].row];
    if (column.numbers < layouts[k].numbers_width() + (2 * kLabelSize))
      layouts[k].set_numbers_width(column.numbers);
    for (std::size_t j = 0; j < panels.size(); ++j) {
      if (panels[j].column == panels[k].column && panels[j].row == panels[k].row + 1)
        layouts[k].stand_on(layouts[j]);
    }
    const Box bounds = layouts[k].bounds();
    column.before = std::max(column.before, -bounds.left);
    column.after = std::max(column.after, bounds.right - column.frame);
    row.before = std::max(row.before, -bounds.bottom);
    row.after = std::max(row.after, bounds.top - row.frame);
  }

  Page page(set_out(columns), set_out(rows), format);
  {
    Plotter plotter(page);
    for (std::size_t k = 0; k < panels.size(); ++k)
      layouts[k].draw(plotter, {columns[panels[k].column].start, rows[-panels[k].row].start});
  }
  bytes = page.finish();
}

}  // namespace bnm::figures
