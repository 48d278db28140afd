// What marks are drawn with. Lengths are in points, and y runs up.
#pragma once

#include <span>

#include "runtime/figures/figure.h"

namespace bnm::figures {

inline constexpr double kPixelsPerPoint = 300.0 / 72;

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double bottom = 0;
  double right = 0;
  double top = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return top - bottom; }
  [[nodiscard]] Box grown(double by) const { return {left - by, bottom - by, right + by, top + by}; }
  [[nodiscard]] bool holds(Point p) const {
    return p.x >= left && p.x <= right && p.y >= bottom && p.y <= top;
  }
};

class Pen {
 public:
  Pen() = default;
  virtual ~Pen() = default;
  Pen(const Pen&) = delete;
  Pen& operator=(const Pen&) = delete;

  virtual void dip(Colour colour, double opacity) = 0;
  virtual void stroke(std::span<const Point> path, double width, bool is_dashed) = 0;
  virtual void fill(std::span<const Point> outline) = 0;
  virtual void box(const Box& box) = 0;
  virtual void dot(Point centre, double radius) = 0;
};

}  // namespace bnm::figures
