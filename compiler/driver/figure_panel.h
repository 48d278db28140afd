// Turns the layers of one panel into series, in the units of its axes.
#pragma once

#include "compiler/driver/figure_layers.h"

namespace bnm::driver {

struct PanelSetting {
  std::string subject;  // Names the panel in a warning or a failure.
  Span span;
  std::vector<const Column*> like_x;  // If there are any, the unit of x is chosen for these.
};

figures::Panel to_panel(std::vector<Layer>& layers, const PanelSetting& setting, Results& results);

}  // namespace bnm::driver
