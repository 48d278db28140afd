#pragma once

#include "compiler/driver/provenance.h"

namespace bnm::driver {

// Stores what `describe` gives. Throws a std::runtime_error with the cause.
void write_netcdf(const std::filesystem::path& path, const Report& report, const Provenance& provenance);

}  // namespace bnm::driver
