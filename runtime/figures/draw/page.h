// One Cairo surface in memory, with the text and images on it.
#pragma once

#include <cairo.h>

#include <memory>

#include "runtime/figures/draw/pen.h"

namespace bnm::figures {

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;

inline constexpr std::uint32_t kOpaque = 0xff000000;

// Premultiplied ARGB, from the top row down.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint32_t> pixels;
};

struct Text {
  std::string content;  // Plain UTF-8.
  double size = 0;
  double anchor = 0.5;  // The share of its width that lies before its place, which is halfway up a digit.
  double degrees = 0;   // Anticlockwise.
};

double width_of(const std::string& text, double size);

class Page {
 public:
  Page(double width, double height, Format format);

  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return height_; }
  // Its units are points from the top left corner.
  [[nodiscard]] cairo_t* context() const { return context_.get(); }

  // In an SVG, text stays text, which can be searched and edited.
  void write(const Text& text, Point place);
  void paste(const Image& image, const Box& box);
  std::string finish();

 private:
  double width_;
  double height_;
  Format format_;
  std::string bytes_;
  std::string svg_texts_;
  Surface surface_;
  std::unique_ptr<cairo_t, decltype(&cairo_destroy)> context_;
};

}  // namespace bnm::figures
