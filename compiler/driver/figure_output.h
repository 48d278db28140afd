// Turns the output of a `plot` into a figure.
#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// Adds a warning for what cannot be shown, or a failure for fields that do not fit each other.
figures::Figure to_figure(const elaborate::Channel& channel, std::vector<Column> columns, Results& results);

}  // namespace bnm::driver
