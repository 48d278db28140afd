// The layers of a panel, as the program has given them.
#pragma once

#include <algorithm>

#include "compiler/driver/results.h"

namespace bnm::driver {

struct Layer {
  std::vector<Column> fields;
  std::vector<figures::Series> series;  // One for each column of its matrices.

  [[nodiscard]] const Column* find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(fields, [&](const Column& c) { return c.layout.path[0] == name; });
    return found != fields.end() && !found->bits.empty() ? &*found : nullptr;
  }
  [[nodiscard]] bool flag(std::string_view name) const {
    return find(name) != nullptr && find(name)->bits[0] != 0;
  }
  [[nodiscard]] std::string text(std::string_view name) const {
    return find(name) != nullptr ? format_cell(find(name)->cell(0), 0) : "";
  }
};

// The fields that hold positions along "x", "y" or "z".
std::vector<const Column*> fields_along(const std::vector<Layer>& layers, std::string_view axis);

// Gives each series its colour, and bars their places side by side.
void style_layers(std::vector<Layer>& layers, bool x_is_log);

}  // namespace bnm::driver
