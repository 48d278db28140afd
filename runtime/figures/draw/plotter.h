// Draws on a page through PLplot. There can be only one at a time.
#pragma once

#include "runtime/figures/draw/page.h"
#include "runtime/figures/draw/scale.h"

namespace bnm::figures {

class Plotter : public Pen {
 public:
  explicit Plotter(Page& page);
  ~Plotter() override;

  // Places count from `origin` until the next call, and nothing is drawn outside `clip`.
  void enter(Point origin, const Box& clip);
  void enter(Point origin);

  // One side of a frame, with its ticks outside.
  enum class Side : std::uint8_t { Bottom, Left, Right };
  void axis(const Box& frame, const Scale& scale, Side side);
  void write(const Text& text, Point place);
  void paste(const Image& image, const Box& box);

  void dip(Colour colour, double opacity) override;
  void stroke(std::span<const Point> path, double width, bool is_dashed) override;
  void fill(std::span<const Point> outline) override;
  void box(const Box& box) override;
  void dot(Point centre, double radius) override;

  static constexpr double kTickLength = 3;

 private:
  [[nodiscard]] Box on_page(const Box& box) const;
  void set_viewport(const Box& box);

  Page& page_;
  Point origin_;
};

}  // namespace bnm::figures
