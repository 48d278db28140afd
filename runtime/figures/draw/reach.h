// How far each axis of a panel must reach to show its series.
#pragma once

#include "runtime/figures/draw/scale.h"

namespace bnm::figures {

struct Reaches {
  Reach x, y, z;
};

// Along y, only what lies within the limits of x counts.
Reaches reaches_of(const Panel& panel);

}  // namespace bnm::figures
