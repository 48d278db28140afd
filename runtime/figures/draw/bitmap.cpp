#include "runtime/figures/draw/bitmap.h"

#include <utility>

namespace bnm::figures {

Bitmap::Bitmap(const Box& frame, double pixels_per_point)
    : density_(pixels_per_point),
      image_{static_cast<int>(std::ceil(frame.width() * density_)),
             static_cast<int>(std::ceil(frame.height() * density_))},
      ink_(static_cast<std::size_t>(image_.width) * image_.height) {
  image_.pixels.resize(ink_.size());
}

// Gives the ink of each pixel under a box, the share of it that the box covers, and its centre.
template <typename Visit>
void Bitmap::for_each_pixel(const Box& box, const Visit& visit) {
  const auto within = [&](double length, int pixels) {
    return std::clamp<double>(length * density_, 0, pixels);
  };
  const Box cut{within(box.left, image_.width), within(box.bottom, image_.height),
                within(box.right, image_.width), within(box.top, image_.height)};
  for (int row = static_cast<int>(cut.bottom); row < cut.top; ++row) {
    const double tall = std::min<double>(row + 1, cut.top) - std::max<double>(row, cut.bottom);
    for (int column = static_cast<int>(cut.left); column < cut.right; ++column) {
      const double wide = std::min<double>(column + 1, cut.right) - std::max<double>(column, cut.left);
      const int pixel = ((image_.height - 1 - row) * image_.width) + column;
      const bool was_blank = ink_[pixel] == 0;
      visit(ink_[pixel], static_cast<float>(tall * wide),
            Point{(column + 0.5) / density_, (row + 0.5) / density_});
      if (was_blank && ink_[pixel] > 0) inked_.push_back(pixel);
    }
  }
}

// Gives the pieces of a segment that are a pixel wide.
template <typename Visit>
void Bitmap::walk(Point from, Point to, const Visit& visit) const {
  if (from.x > to.x) std::swap(from, to);
  const double slope = to.x > from.x ? (to.y - from.y) / (to.x - from.x) : 0;
  const double end = std::min(to.x, image_.width / density_);
  for (double x = std::max(from.x, 0.0); x <= end; x += 1 / density_) {
    const double next = std::min(x + (1 / density_), to.x);
    const auto [low, high] = std::minmax({from.y + (slope * (x - from.x)), to.y - (slope * (to.x - next))});
    visit(Box{x, low, next, high});
  }
}

// Whether a long segment runs wholly over ink, which is much quicker to sample than to draw again.
bool Bitmap::is_hidden(Point from, Point to) const {
  constexpr double kPixelsApart = 3;
  const double samples = std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)) * density_ / kPixelsApart;
  if (samples < 2) return false;
  const Point step{(to.x - from.x) * density_ / samples, (to.y - from.y) * density_ / samples};
  for (int k = 0; k <= samples; ++k) {
    const int column = static_cast<int>((from.x * density_) + (k * step.x));
    const int row = image_.height - 1 - static_cast<int>((from.y * density_) + (k * step.y));
    if (column < 0 || column >= image_.width || row < 0 || row >= image_.height) return false;
    if (ink_[(row * image_.width) + column] < 1) return false;
  }
  return true;
}

void Bitmap::stroke(std::span<const Point> path, double width, bool /*is_dashed*/) {
  for (std::size_t k = 1; k < path.size(); ++k) {
    if (is_hidden(path[k - 1], path[k])) continue;
    walk(path[k - 1], path[k], [&](const Box& piece) {
      for_each_pixel(piece.grown(0.4 * width),
                     [](float& ink, float share, Point) { ink = std::max(ink, share); });
    });
  }
}

void Bitmap::fill(std::span<const Point> outline) {
  std::vector<Box> columns(image_.width + 1, {.bottom = kInfinity, .top = -kInfinity});
  for (std::size_t k = 0; k < outline.size(); ++k) {
    walk(outline[k], outline[(k + 1) % outline.size()], [&](const Box& piece) {
      const int place = static_cast<int>(piece.left * density_);
      columns[place] = {place / density_, std::min(columns[place].bottom, piece.bottom),
                        (place + 1) / density_, std::max(columns[place].top, piece.top)};
    });
  }
  for (const Box& column : columns) box(column);
}

void Bitmap::box(const Box& box) {
  for_each_pixel(box, [](float& ink, float share, Point) { ink += share; });
}

void Bitmap::dot(Point centre, double radius) {
  const Box point{centre.x, centre.y, centre.x, centre.y};
  for_each_pixel(point.grown(radius + (0.5 / density_)), [&](float& ink, float, Point pixel) {
    const double x = pixel.x - centre.x;
    const double y = pixel.y - centre.y;
    ink +=
        static_cast<float>(std::clamp(((radius - std::sqrt((x * x) + (y * y))) * density_) + 0.5, 0.0, 1.0));
  });
}

void Bitmap::dip(Colour colour, double opacity) {
  dry();
  colour_ = colour;
  opacity_ = opacity;
}

// The deepest piles get the full colour, and a mark that stands alone stays visible.
void Bitmap::dry() {
  constexpr double kFaintest = 0.2;
  constexpr double kShades = 15;  // Few shades compress well.
  if (inked_.empty()) return;
  const auto deep = inked_.begin() + (std::ssize(inked_) * 95 / 100);
  std::ranges::nth_element(inked_, deep, {}, [&](std::uint32_t pixel) { return ink_[pixel]; });
  const double full = std::max(ink_[*deep] - 1.5, 1.0);  // A few overlaps leave the rest at full strength.
  for (const std::uint32_t pixel : inked_) {
    const double ink = std::exchange(ink_[pixel], 0);
    std::uint32_t& under = image_.pixels[pixel];
    if (ink >= full && opacity_ == 1) {
      under = kOpaque | colour_;
      continue;
    }
    const double shade = std::lerp(kFaintest * std::min(ink, 1.0), 1, std::min(ink / full, 1.0));
    const double opacity = opacity_ * std::round(shade * kShades) / kShades;
    under = blend(under, colour_, opacity) | (blend(under >> 24U, 0xff, opacity) << 24U);
  }
  inked_.clear();
}

Image Bitmap::finish() {
  dry();
  return std::move(image_);
}

}  // namespace bnm::figures
