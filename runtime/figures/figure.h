// A figure as numbers in the units of its axes, and its rendering to bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "runtime/figures/colours.h"

namespace bnm::figures {

inline constexpr int kMostPanels = 100;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Every file has this in its first or last hundred bytes.
inline constexpr std::string_view kSignature = "Drawn by bnmc";

using Numbers = std::vector<double>;

enum class Shape : std::uint8_t { Line, Points, Band, ErrorBars, Bars, Raster, Heatmap, Level, Upright };

// The vectors that a shape uses have one length. An element that is not finite is left out.
struct Series {
  Shape shape = Shape::Line;
  Numbers x;            // A Level has none.
  Numbers y;            // An Upright and a Band have none.
  Numbers low, high;    // Of a Band and ErrorBars.
  Numbers left, right;  // Of Bars.
  Numbers z;            // Of a Heatmap, whose x and y are the centres of its columns and rows, in order.
  std::string label;
  Colour colour = kInk;
  bool is_dashed = false;
  bool is_translucent = false;
};

// Whether it has just the vectors that its shape takes.
bool is_complete(const Series& series);

struct Axis {
  std::string label;
  // An end that is not finite follows the data. The axis runs backwards if the first is the greater.
  std::array<double, 2> limits{-kInfinity, kInfinity};
  Numbers span;  // Values that it takes in, with no margin beyond them.
  bool is_log = false;
  bool is_whole = false;    // Its ticks are whole numbers.
  bool is_degrees = false;  // They divide a turn.
  bool is_time = false;
  bool is_filled = false;  // By cells or colours, so that it ends exactly where they do.
  bool runs_down = false;
  std::vector<std::string> categories;  // At 0, 1, 2, ...
};

struct Panel {
  int row = 0;
  int column = 0;
  std::string title;
  Axis x, y, z;
  std::vector<Series> series;
  bool is_diverging = false;
  double width = 0;  // Of the frame, in points. Chosen by the content if 0.
  double height = 0;
};

struct Figure {
  std::vector<Panel> panels;
};

inline bool can_show(const Axis& axis, double value) {
  return std::isfinite(value) && (value > 0 || !axis.is_log);
}

// Whether it shows much that happens over time, which is best seen in a wide frame.
inline bool is_trace(const Panel& panel) {
  constexpr std::size_t kManyPoints = 100;
  return panel.x.is_time && !panel.x.is_log && std::ranges::any_of(panel.series, [](const Series& series) {
           return series.shape == Shape::Raster || series.x.size() >= kManyPoints;
         });
}

enum class Format : std::uint8_t { Svg, Png, Pdf };

struct RenderError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The content of a file. It loads the module that draws, and may throw a RenderError.
std::string render(const Figure& figure, Format format);

// That module's one entry point.
extern "C" void bnm_render_figure(const Figure& figure, Format format, std::string& bytes);

}  // namespace bnm::figures
