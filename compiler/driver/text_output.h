#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// Reports and expectations for a terminal. Long arrays and tables are cut in the middle.
std::string to_text(const Results& results);

}  // namespace bnm::driver
