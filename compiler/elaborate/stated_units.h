// The units that data files state, in the spellings of BNM, NWB and NetCDF.
#pragma once

#include "compiler/elaborate/units.h"

namespace bnm::elaborate {

// Reads `millivolts`, `cm/s`, `m s-1`, `uV^2/Hz` or `meters per second`. Nothing if any part is unknown.
std::optional<Unit> parse_stated_unit(std::string_view text);

}  // namespace bnm::elaborate
