#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// The object that `--json` prints. docs/command-line.md gives its form.
std::string to_json(const Results& results);

}  // namespace bnm::driver
