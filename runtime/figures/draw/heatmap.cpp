#include "runtime/figures/draw/heatmap.h"

namespace bnm::figures {
namespace {

using Cells = std::pair<std::size_t, std::size_t>;  // The first, and one past the last.

std::uint32_t pixel_of(double share, const Panel& panel) {
  constexpr double kShades = 255;
  const double rounded = std::round(share * kShades) / kShades;
  return kOpaque | (panel.is_diverging ? diverging_colour(rounded) : sequential_colour(rounded));
}

// For each pixel along an axis, the cells under it. Wide pixels keep the file of a fine map small.
std::vector<Cells> cells_under(const Numbers& centres, const Scale& scale, bool is_log) {
  Numbers edges = cell_edges(centres, is_log);
  for (double& edge : edges) edge = scale.place_of_coordinate(edge);
  const bool is_fine = static_cast<double>(centres.size()) > scale.length();
  std::vector<Cells> under(static_cast<std::size_t>(scale.length() * kPixelsPerPoint / (is_fine ? 2 : 1)));
  const double pixel = scale.length() / static_cast<double>(under.size());
  const auto nearest = [&](double place) {
    return static_cast<std::size_t>(std::clamp<double>(std::round(place / pixel), 0, std::ssize(under)));
  };
  for (std::size_t cell = 0; cell < centres.size(); ++cell) {
    const auto [from, to] = std::minmax(edges[cell], edges[cell + 1]);
    if (to < 0 || from > scale.length()) continue;
    const std::size_t first = std::min(nearest(from), under.size() - 1);
    for (std::size_t k = first; k < std::max(nearest(to), to - from < pixel ? first + 1 : first); ++k)
      under[k] = {under[k].second == 0 ? cell : under[k].first, cell + 1};
  }
  return under;
}

}  // namespace

Numbers cell_edges(const Numbers& centres, bool is_log) {
  Numbers at = centres;
  for (double& centre : at) centre = is_log ? std::log10(centre) : centre;
  if (at.size() < 2) return at.empty() ? at : Numbers{at[0] - 0.5, at[0] + 0.5};
  Numbers edges{at[0] - ((at[1] - at[0]) / 2)};
  for (std::size_t k = 1; k < at.size(); ++k) edges.push_back((at[k - 1] / 2) + (at[k] / 2));
  edges.push_back(at.back() + (at.back() - edges.back()));
  return edges;
}

Image paint_heatmap(const Series& map, const Frame& frame, const Panel& panel, const Scale& colours) {
  const std::vector<Cells> columns = cells_under(map.x, frame.x, panel.x.is_log);
  const std::vector<Cells> rows = cells_under(map.y, frame.y, panel.y.is_log);
  Image image{static_cast<int>(columns.size()), static_cast<int>(rows.size())};
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    for (const Cells& column : columns) {
      // A cell is often many pixels wide or high.
      const bool is_as_above = row != rows.rbegin() && *row == row[-1];
      if (is_as_above || (&column != columns.data() && column == (&column)[-1])) {
        image.pixels.push_back(image.pixels[image.pixels.size() - (is_as_above ? columns.size() : 1)]);
        continue;
      }
      const auto [first, end] = column;
      double total = 0;
      int count = 0;
      for (std::size_t i = row->first; i < row->second; ++i) {
        for (std::size_t j = first; j < end; ++j) {
          const double place = colours.place(map.z[(i * map.x.size()) + j]);
          total += std::isnan(place) ? 0 : place;
          count += std::isnan(place) ? 0 : 1;
        }
      }
      const bool is_grey = panel.is_diverging && first < end && row->first < row->second;
      image.pixels.push_back(count == 0 ? (is_grey ? kOpaque | kGrey : 0)
                                        : pixel_of(total / count / colours.length(), panel));
    }
  }
  return image;
}

Image paint_colour_bar(const Panel& panel) {
  Image image{32, 256};
  for (int row = 0; row < image.height; ++row)
    image.pixels.insert(image.pixels.end(), image.width, pixel_of(1 - (row / (image.height - 1.0)), panel));
  return image;
}

}  // namespace bnm::figures
