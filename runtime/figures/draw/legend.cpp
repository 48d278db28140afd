#include "runtime/figures/draw/legend.h"

#include <map>

#include "runtime/figures/draw/bitmap.h"
#include "runtime/figures/draw/style.h"

namespace bnm::figures {
namespace {

constexpr double kRowHeight = 1.4 * kTickSize;
constexpr double kSwatchWidth = 14;

// The first place in the frame, corners before edges, where no series has any ink.
std::optional<Box> free_place(const Panel& panel, const Frame& frame, double width, double height) {
  const Point room{frame.x.length() - width - (3 * kGap), frame.y.length() - height - kGap};
  if (room.x < 0 || room.y < 0 || std::ranges::count(panel.series, Shape::Heatmap, &Series::shape) > 0)
    return std::nullopt;
  Bitmap bitmap(frame.box(), 1);
  for (const Series& series : panel.series) draw_series(series, frame, false, bitmap);
  const Image ink = bitmap.finish();
  const auto is_free = [&](const Box& box) {
    for (int y = std::max(0, static_cast<int>(box.bottom)); y < std::min<double>(box.top, ink.height); ++y) {
      for (int x = std::max(0, static_cast<int>(box.left)); x < std::min<double>(box.right, ink.width); ++x) {
        if (ink.pixels[((ink.height - 1 - y) * ink.width) + x] != 0) return false;
      }
    }
    return true;
  };
  constexpr std::array<Point, 14> kShares{{{1, 1},
                                           {0, 1},
                                           {1, 0},
                                           {0, 0},
                                           {0.5, 1},
                                           {1, 0.5},
                                           {0, 0.5},
                                           {0.5, 0},
                                           {1, 0.85},
                                           {0, 0.85},
                                           {1, 0.7},
                                           {0, 0.7},
                                           {1, 0.2},
                                           {0, 0.2}}};
  for (const Point share : kShares) {
    const Point corner{(2 * kGap) + (share.x * room.x), kGap + (share.y * room.y)};
    const Box box{corner.x, corner.y, corner.x + width, corner.y + height};
    if (is_free(box.grown(kGap / 2))) return box;
  }
  return std::nullopt;
}

}  // namespace

Legend::Legend(const Panel& panel, const Frame& frame, double outside) {
  std::vector<std::vector<const Series*>> all;
  std::map<std::string_view, std::size_t> places;
  for (const Series& series : panel.series) {
    if (series.label.empty() || series.shape == Shape::Heatmap) continue;
    const auto [place, is_new] = places.emplace(series.label, all.size());
    if (is_new) all.emplace_back();
    std::vector<const Series*>& row = all[place->second];
    if (std::ranges::count(row, series.shape, &Series::shape) == 0) row.push_back(&series);
  }
  if (all.empty()) return;
  // More than fit beside the frame are on a ramp of colours, so evenly spaced ones stand for the rest.
  const auto fitting = static_cast<std::size_t>(frame.y.length() / kRowHeight);
  const std::size_t count = std::min(all.size(), std::max<std::size_t>(fitting, 10));
  double width = 0;
  for (std::size_t k = 0; k < count; ++k) {
    rows_.push_back(all[k == 0 ? 0 : k * (all.size() - 1) / (count - 1)]);
    width = std::max(width, kSwatchWidth + (1.5 * kGap) + width_of(rows_[k][0]->label, kTickSize));
  }
  const double height = kRowHeight * static_cast<double>(count);
  const double left = outside + (2 * kGap);
  box_ = free_place(panel, frame, width, height)
             .value_or(Box{left, frame.y.length() - height, left + width, frame.y.length()});
}

void Legend::draw(Plotter& plotter) const {
  double y = box_.top - (kRowHeight / 2);
  for (const std::vector<const Series*>& row : rows_) {
    for (const Series* series : row)
      draw_swatch(*series, {box_.left, y - 3, box_.left + kSwatchWidth, y + 3}, plotter);
    plotter.write({row[0]->label, kTickSize, 0}, {box_.left + kSwatchWidth + (1.5 * kGap), y});
    y -= kRowHeight;
  }
}

}  // namespace bnm::figures
