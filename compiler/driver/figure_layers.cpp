#include "compiler/driver/figure_layers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/elaborate/marks.h"

namespace bnm::driver {
namespace {

using figures::Colour;
using figures::Numbers;
using figures::Series;
using figures::Shape;

bool is(const Layer& layer, Shape shape) { return !layer.series.empty() && layer.series[0].shape == shape; }

bool is_uncertainty(const Layer& layer) { return is(layer, Shape::Band) || is(layer, Shape::ErrorBars); }

// For each band or error bars, the line, points or bars beside it that it belongs to: those before it, unless
// they have such a layer already.
std::map<const Layer*, const Layer*> find_owners(const std::vector<Layer>& layers) {
  std::map<const Layer*, const Layer*> owners;
  for (std::size_t k = 0; k < layers.size(); ++k) {
    const Layer& layer = layers[k];
    if (!is_uncertainty(layer)) continue;
    const auto is_free = [&](std::size_t j) {
      const auto takes = [&](const auto& pair) {
        return pair.second == &layers[j] && is(*pair.first, layer.series[0].shape);
      };
      return j < layers.size() && layers[j].series.size() == layer.series.size() &&
             (is(layers[j], Shape::Line) || is(layers[j], Shape::Points) || is(layers[j], Shape::Bars)) &&
             (is(layer, Shape::Band) || layers[j].series[0].y == layer.series[0].y) &&
             std::ranges::none_of(owners, takes);
    };
    std::size_t next = k + 1;
    while (next < layers.size() && is_uncertainty(layers[next])) ++next;
    if (is_free(k - 1) || is_free(next)) owners[&layer] = &layers[is_free(k - 1) ? k - 1 : next];
  }
  return owners;
}

std::optional<Colour> chosen_colour(const Layer& layer) {
  const Column* given = layer.find("color");
  if (given == nullptr) return std::nullopt;
  return given->layout.kind == elaborate::Kind::Int ? figures::palette(given->bits[0])
                                                    : figures::find_colour(layer.text("color"));
}

// Series with one label, or with the same points, share a colour. More than the palette has take a ramp.
class Colours {
 public:
  explicit Colours(const std::vector<Layer>& layers) {
    for (const Layer& layer : layers) {
      if (is(layer, Shape::Bars) && reference_ == figures::kGrey) reference_ = figures::kInk;
      if (is(layer, Shape::Heatmap)) {
        taken_.push_back(figures::palette(0));
        reference_ = layer.flag("diverging") ? figures::kInk : figures::palette(1);
      }
      if (const std::optional<Colour> colour = chosen_colour(layer)) taken_.push_back(*colour);
      rasters_ += is(layer, Shape::Raster) ? 1 : 0;
    }
  }

  void assign(Layer& layer) {
    const std::optional<Colour> chosen = chosen_colour(layer);
    for (std::size_t k = 0; k < layer.series.size(); ++k) {
      Series& series = layer.series[k];
      const Series* leader = leader_of(series, k);
      if (chosen) {
        series.colour = *chosen;
      } else if (leader != &series) {
        followers_.emplace_back(&series, leader);
      } else if (series.shape == Shape::Level || series.shape == Shape::Upright) {
        // In a legend, only the first reference line can have their colour.
        const bool must_differ = !series.label.empty() && std::exchange(has_named_reference_, true);
        series.colour = reference_;
        if (must_differ) cycled_.push_back(&series);
      } else if (series.shape != Shape::Heatmap && (series.shape != Shape::Raster || rasters_ > 1)) {
        cycled_.push_back(&series);
      }
    }
    previous_ = layer.series;
  }

  void finish() {
    constexpr double kPalest = 0.9;  // Yellow is hard to see on white.
    const auto count = static_cast<double>(cycled_.size());
    for (std::size_t k = 0; k < cycled_.size(); ++k) {
      cycled_[k]->colour = count > figures::kPaletteSize
                               ? figures::sequential_colour(kPalest * static_cast<double>(k) / (count - 1))
                               : next();
    }
    for (const auto& [follower, leader] : followers_) follower->colour = leader->colour;
  }

 private:
  // The series whose colour this one takes, which may be itself.
  const Series* leader_of(const Series& series, std::size_t column) {
    const Series* before = column < previous_.size() ? &previous_[column] : nullptr;
    const bool repeats = before != nullptr && (series.label.empty() || before->label.empty()) &&
                         series.shape != before->shape && series.x == before->x && series.y == before->y;
    const Series* leader = repeats ? before : &series;
    return series.label.empty() ? leader : by_label_.emplace(series.label, leader).first->second;
  }

  Colour next() {
    while (index_ < figures::kPaletteSize && std::ranges::count(taken_, figures::palette(index_)) > 0)
      ++index_;
    return figures::palette(index_++);
  }

  std::vector<Colour> taken_;
  std::span<const Series> previous_;
  std::map<std::string, const Series*> by_label_;
  std::vector<Series*> cycled_;
  std::vector<std::pair<Series*, const Series*>> followers_;
  Colour reference_ = figures::kGrey;  // One that shows against the other marks.
  int rasters_ = 0;
  bool has_named_reference_ = false;
  int index_ = 0;
};

// Bars with one x stand side by side, and fill most of the smallest gap between two values of x.
void place_bars(const std::vector<Series*>& bars, bool is_log) {
  const auto along = [&](double x) { return is_log ? std::log(x) : x; };
  const auto back = [&](double x) { return is_log ? std::exp(x) : x; };
  Numbers places;
  for (const Series* series : bars) std::ranges::transform(series->x, std::back_inserter(places), along);
  std::erase_if(places, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(places);
  double gap = figures::kInfinity;
  bool collide = false;
  for (std::size_t k = 1; k < places.size(); ++k) {
    collide |= places[k] == places[k - 1];
    if (places[k] > places[k - 1]) gap = std::min(gap, places[k] - places[k - 1]);
  }
  const double abreast = collide ? static_cast<double>(bars.size()) : 1;
  const double width = 0.75 * (std::isfinite(gap) ? gap : 1) / abreast;
  for (std::size_t k = 0; k < bars.size(); ++k) {
    const double shift = collide ? width * (static_cast<double>(k) - ((abreast - 1) / 2)) : 0;
    for (double& x : bars[k]->x) {
      bars[k]->left.push_back(back(along(x) + shift - (width / 2)));
      bars[k]->right.push_back(back(along(x) + shift + (width / 2)));
      x = back(along(x) + shift);
    }
  }
}

}  // namespace

std::vector<const Column*> fields_along(const std::vector<Layer>& layers, std::string_view axis) {
  std::vector<const Column*> fields;
  for (const Layer& layer : layers) {
    for (const Column& field : layer.fields) {
      if (elaborate::axis_of_field(field.layout.path[0]) == axis) fields.push_back(&field);
    }
  }
  return fields;
}

void style_layers(std::vector<Layer>& layers, bool x_is_log) {
  const std::map<const Layer*, const Layer*> owners = find_owners(layers);
  Colours colours(layers);
  std::vector<Series*> bars;
  std::vector<Series*> histograms;
  for (Layer& layer : layers) {
    if (!owners.contains(&layer)) colours.assign(layer);
    for (Series& series : layer.series) {
      if (series.shape == Shape::Bars) (series.left.empty() ? bars : histograms).push_back(&series);
    }
  }
  colours.finish();
  place_bars(bars, x_is_log);
  for (Series* series : histograms) series->is_translucent = histograms.size() > 1;

  for (Layer& layer : layers) {
    const auto found = owners.find(&layer);
    for (std::size_t k = 0; found != owners.end() && k < layer.series.size(); ++k) {
      Series& series = layer.series[k];
      const Series& owner = found->second->series[k];
      const bool is_on_bar = owner.shape == Shape::Bars && series.shape == Shape::ErrorBars;
      series.colour = chosen_colour(layer).value_or(is_on_bar ? figures::kInk : owner.colour);
      if (is_on_bar && !owner.x.empty()) series.x = owner.x;
      if (is_on_bar) series.y.clear();
    }
  }
}

}  // namespace bnm::driver
