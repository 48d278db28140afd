#pragma once

#include "compiler/driver/monitor.h"

namespace bnm::driver {

// Time by source line, and whether the loops of each line have SIMD lanes, or why not.
std::string describe_profile(const ir::Module& module, const Samples& samples);

}  // namespace bnm::driver
