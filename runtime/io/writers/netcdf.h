#pragma once

#include "runtime/io/writer.h"

namespace bnm::io {

// NetCDF-4. Every group has the attributes, and axes of its own.
void write_netcdf(const std::filesystem::path& path, const Attributes& attributes,
                  std::vector<StoredArray> arrays);

}  // namespace bnm::io
