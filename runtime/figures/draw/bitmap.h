// A pen for more marks than can be told apart: its cost in a file does not grow with their number.
#pragma once

#include "runtime/figures/draw/page.h"

namespace bnm::figures {

class Bitmap : public Pen {
 public:
  // It covers a frame whose corner is the origin.
  Bitmap(const Box& frame, double pixels_per_point);

  // Where dots and boxes of one colour pile up, the shade shows how many there are.
  Image finish();

  void dip(Colour colour, double opacity) override;
  // Paths are drawn solid.
  void stroke(std::span<const Point> path, double width, bool is_dashed) override;
  // The outline must cross each vertical line at most twice, or it is filled between its extremes.
  void fill(std::span<const Point> outline) override;
  void box(const Box& box) override;
  void dot(Point centre, double radius) override;

 private:
  template <typename Visit>
  void for_each_pixel(const Box& box, const Visit& visit);
  template <typename Visit>
  void walk(Point from, Point to, const Visit& visit) const;
  [[nodiscard]] bool is_hidden(Point from, Point to) const;
  void dry();

  double density_;
  Image image_;
  std::vector<float> ink_;  // How many times each pixel has been covered in the present colour.
  Colour colour_ = kInk;
  double opacity_ = 1;
  std::vector<std::uint32_t> inked_;
};

}  // namespace bnm::figures
