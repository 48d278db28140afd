#include "compiler/driver/figure_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/driver/figure_axes.h"
#include "compiler/driver/figure_panel.h"

namespace bnm::driver {
namespace {

using elaborate::Channel;
using Panels = std::map<std::pair<int, int>, std::vector<Layer>>;

void add_layers(const Channel& channel, std::vector<Column> columns, int first_row, Panels& panels) {
  auto next = std::make_move_iterator(columns.begin());
  for (const Channel::Layer& layer : channel.layers) {
    const auto end = next + static_cast<std::ptrdiff_t>(layer.fields);
    panels[{first_row + layer.row, layer.column}].push_back({{next, end}});
    next = end;
  }
}

// The first half of the columns have each panel's shapes, and the second half all the panels' elements.
void add_repeated_layers(const Channel& channel, const std::vector<Column>& columns, Panels& panels) {
  const std::size_t fields = channel.columns.size();
  std::vector<std::int64_t> taken(fields);
  for (int panel = 0; panel < columns[0].shape[0]; ++panel) {
    std::vector<Column> own;
    for (std::size_t k = 0; k < fields; ++k) {
      const std::int64_t rank = channel.columns[k].rank;
      const auto shape = columns[k].bits.begin() + (panel * rank);
      const auto first = columns[fields + k].bits.begin() + taken[k];
      const std::int64_t count = std::reduce(shape, shape + rank, std::int64_t{1}, std::multiplies{});
      own.push_back({channel.columns[k], {shape, shape + rank}, {first, first + count}, columns[k].program});
      taken[k] += count;
    }
    add_layers(channel, std::move(own), panel, panels);
  }
}

// How far a panel's x reaches, if it is a time.
double latest_time(const std::vector<Layer>& layers) {
  const std::vector<const Column*> fields = fields_along(layers, "x");
  const auto is_time = [](const Column* field) { return field->layout.unit.dimension.symbol() == "s"; };
  return std::ranges::any_of(fields, is_time) ? largest_of(fields) : 0;
}

// Panels that reach about the same time show it in one unit.
std::vector<const Column*> like_times(const Panels& panels, const std::vector<double>& latest, double own) {
  std::vector<const Column*> fields;
  auto other = latest.begin();
  for (const auto& [place, layers] : panels) {
    if (std::abs(*other++ - own) < 0.4 * own)
      std::ranges::copy(fields_along(layers, "x"), std::back_inserter(fields));
  }
  return fields;
}

// A few panels over time make a stack. Others make rows of up to three, or a grid about as wide as high.
void wrap_into_rows(std::vector<figures::Panel>& panels) {
  constexpr std::size_t kTallestStack = 6;
  const std::size_t count = panels.size();
  if (count <= kTallestStack && std::ranges::all_of(panels, figures::is_trace)) return;
  const int across = count <= 3 ? 3 : static_cast<int>(std::ceil(std::sqrt(count)));
  for (figures::Panel& panel : panels) {
    panel.column = panel.row % across;
    panel.row /= across;
  }
}

}  // namespace

figures::Figure to_figure(const Channel& channel, std::vector<Column> columns, Results& results) {
  Panels panels;
  if (!channel.is_repeated) {
    add_layers(channel, std::move(columns), 0, panels);
  } else if (columns[0].shape[0] <= figures::kMostPanels) {
    add_repeated_layers(channel, columns, panels);
  } else {
    results.failure = {"limit", channel.span,
                       fmt::format("a figure has at most {} panels", figures::kMostPanels),
                       "draw a matrix as lines or a heat map"};
  }
  if (panels.empty()) panels[{0, 0}] = {};
  std::vector<double> latest;
  for (const auto& [place, layers] : panels) latest.push_back(latest_time(layers));
  figures::Figure figure;
  for (auto& [place, layers] : panels) {
    const std::string subject = panels.size() == 1
                                    ? fmt::format("`{}`", channel.name)
                                    : fmt::format("panel {} of `{}`", figure.panels.size() + 1, channel.name);
    const PanelSetting setting{subject, channel.span,
                               like_times(panels, latest, latest[figure.panels.size()])};
    figures::Panel& panel = figure.panels.emplace_back(to_panel(layers, setting, results));
    std::tie(panel.row, panel.column) = place;
  }
  if (!channel.is_grid) wrap_into_rows(figure.panels);
  return figure;
}

}  // namespace bnm::driver
