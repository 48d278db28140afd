#include "runtime/figures/draw/panel.h"

#include <numbers>

#include "runtime/figures/draw/bitmap.h"
#include "runtime/figures/draw/heatmap.h"
#include "runtime/figures/draw/style.h"

namespace bnm::figures {
namespace {

constexpr double kTickRoom = Plotter::kTickLength + 2;

double widest_label(const Scale& scale) {
  double widest = 0;
  for (const Tick& tick : scale.ticks()) widest = std::max(widest, width_of(tick.label, kTickSize));
  return widest;
}

bool labels_collide(const Scale& scale) {
  const auto collide = [](const Tick& a, const Tick& b) {
    return ((width_of(a.label, kTickSize) + width_of(b.label, kTickSize)) / 2) + kGap >
           std::abs(b.place - a.place);
  };
  return std::ranges::adjacent_find(scale.ticks(), collide) != scale.ticks().end();
}

std::optional<Scale> colour_scale(const Panel& panel, const Reach& reach, double height) {
  if (std::ranges::count(panel.series, Shape::Heatmap, &Series::shape) == 0) return std::nullopt;
  return Scale(panel.z, reach, height, false);
}

// Areas lie under lines, and lines under points.
int depth_of(const Series* series) {
  constexpr std::array kOrder{Shape::Heatmap, Shape::Bars, Shape::Band,      Shape::Raster, Shape::Level,
                              Shape::Upright, Shape::Line, Shape::ErrorBars, Shape::Points};
  const bool is_cloud = series->shape == Shape::Points && series->x.size() > 100;
  return static_cast<int>(std::ranges::find(kOrder, is_cloud ? Shape::Raster : series->shape) -
                          kOrder.begin());
}

}  // namespace

PanelLayout::PanelLayout(const Panel& panel, const Reaches& reaches, double width, double height)
    : panel_(panel),
      frame_{{panel.x, reaches.x, width, true}, {panel.y, reaches.y, height, false}},
      colours_(colour_scale(panel, reaches.z, height)),
      numbers_width_(kTickRoom + widest_label(frame_.y)),
      legend_(panel, frame_, right_edge()) {
  // A small legend with no free place gets room above the data.
  const Box& wanted = legend_.box();
  const bool may_grow = !colours_ && panel.y.span.empty() && panel.y.limits[1] == kInfinity;
  if (wanted.left < width || wanted.width() > width - (3 * kGap) || wanted.height() > 0.35 * height ||
      !may_grow)
    return;
  frame_.y = Scale(panel.y, reaches.y, height, false, wanted.height() + kGap);
  numbers_width_ = kTickRoom + widest_label(frame_.y);
  legend_ = Legend(panel, frame_, right_edge());
}

void PanelLayout::stand_on(const PanelLayout& below) {
  has_x_label_ = panel_.x.label != below.panel_.x.label || frame_.x.in_steps() != below.frame_.x.in_steps();
}

Box PanelLayout::colour_bar() const {
  return {frame_.x.length() + 8, 0, frame_.x.length() + 15, frame_.y.length()};
}

double PanelLayout::right_edge() const {
  if (!colours_) return frame_.x.length();
  return colour_bar().right + kTickRoom + widest_label(*colours_) + kGap + kLabelSize;
}

std::vector<PanelLayout::Placed> PanelLayout::texts() const {
  constexpr double kSlant = 45;
  const Box box = frame_.box();
  std::vector<Placed> all;
  const bool slants = labels_collide(frame_.x);
  for (const Tick& tick : frame_.x.ticks())
    all.push_back(
        {{tick.label, kTickSize, slants ? 1 : 0.5, slants ? kSlant : 0}, {tick.place, -kTickRoom - 3.5}});
  for (const Tick& tick : frame_.y.ticks())
    all.push_back({{tick.label, kTickSize, 1}, {-kTickRoom, tick.place}});
  const double below = kTickRoom + kTickSize + (slants ? widest_label(frame_.x) / std::numbers::sqrt2 : 0);
  if (has_x_label_)
    all.push_back({{panel_.x.label, kLabelSize}, {box.right / 2, -below - kGap - (kLabelSize / 2)}});
  all.push_back(
      {{panel_.y.label, kLabelSize, 0.5, 90}, {-numbers_width_ - kGap - (0.6 * kLabelSize), box.top / 2}});
  all.push_back({{panel_.title, kTitleSize}, {box.right / 2, box.top + kTitleSize}});
  if (colours_) {
    for (const Tick& tick : colours_->ticks())
      all.push_back({{tick.label, kTickSize, 0}, {colour_bar().right + kTickRoom, tick.place}});
    all.push_back({{panel_.z.label, kLabelSize, 0.5, 90}, {right_edge() - (0.4 * kLabelSize), box.top / 2}});
  }
  std::erase_if(all, [](const Placed& each) { return each.text.content.empty(); });
  return all;
}

Box PanelLayout::bounds() const {
  Extent across{-kTickRoom, std::max(frame_.x.length() + kGap, legend_.box().right)};
  Extent up{std::min(-kTickRoom, legend_.box().bottom), frame_.y.length() + kGap};
  if (colours_) across.include(colour_bar().right + kTickRoom);
  for (const auto& [text, place] : texts()) {
    const double width = width_of(text.content, text.size);
    const double angle = text.degrees * std::numbers::pi / 180;
    for (const double along : {-text.anchor * width, (1 - text.anchor) * width}) {
      for (const double above : {-0.6 * text.size, 0.6 * text.size}) {
        across.include(place.x + (along * std::cos(angle)) - (above * std::sin(angle)));
        up.include(place.y + (along * std::sin(angle)) + (above * std::cos(angle)));
      }
    }
  }
  return {across.low, up.low, across.high, up.high};
}

// Series that would make a vector file large are drawn as an image: the largest first, until the rest fit.
void PanelLayout::draw_data(Plotter& plotter, Point origin) const {
  constexpr std::size_t kVectorBytes = 400'000;
  constexpr std::ptrdiff_t kManySeries = 12;
  std::vector<const Series*> order;
  std::vector<std::size_t> bytes;
  for (const Series& series : panel_.series) order.push_back(&series);
  std::ranges::stable_sort(order, {}, depth_of);
  for (const Series* series : order) bytes.push_back(vector_bytes(*series, frame_));
  std::vector<std::size_t> ascending = bytes;
  std::ranges::sort(ascending);
  std::size_t total = 0;
  const auto excess =
      std::ranges::find_if(ascending, [&](std::size_t more) { return (total += more) > kVectorBytes; });

  std::unique_ptr<Bitmap> bitmap;
  const auto paste_bitmap = [&] {
    if (bitmap) plotter.paste(bitmap->finish(), frame_.box());
    bitmap.reset();
  };
  const bool is_crowded = std::ranges::count(panel_.series, Shape::Line, &Series::shape) > kManySeries;
  for (std::size_t k = 0; k < order.size(); ++k) {
    const Series& series = *order[k];
    if (series.shape == Shape::Heatmap) {
      plotter.paste(paint_heatmap(series, frame_, panel_, *colours_), frame_.box());
    } else if (excess != ascending.end() && 2 * bytes[k] > *excess) {
      if (!bitmap) bitmap = std::make_unique<Bitmap>(frame_.box(), kPixelsPerPoint);
      draw_series(series, frame_, is_crowded, *bitmap);
    } else {
      paste_bitmap();
      plotter.enter(origin, frame_.box().grown(0.05));
      draw_series(series, frame_, is_crowded, plotter);
    }
  }
  paste_bitmap();
}

void PanelLayout::draw(Plotter& plotter, Point origin) const {
  plotter.enter(origin);
  draw_data(plotter, origin);
  plotter.axis(frame_.box(), frame_.x, Plotter::Side::Bottom);
  plotter.axis(frame_.box(), frame_.y, Plotter::Side::Left);
  if (colours_) {
    plotter.paste(paint_colour_bar(panel_), colour_bar());
    plotter.axis(colour_bar(), *colours_, Plotter::Side::Right);
  }
  legend_.draw(plotter);
  for (const auto& [text, place] : texts()) plotter.write(text, place);
}

}  // namespace bnm::figures
