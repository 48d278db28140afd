// What the reader and the writer of NetCDF share.
#pragma once

#include <netcdf.h>

#include <stdexcept>

namespace bnm::io {

inline void nc_check(int status) {
  if (status != NC_NOERR) throw std::runtime_error(nc_strerror(status));
}

// Closes an open file.
struct NetcdfHandle {
  int id = -1;

  NetcdfHandle() = default;
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;
  ~NetcdfHandle() {
    if (id >= 0) nc_close(id);
  }
};

}  // namespace bnm::io
