// Past the end of a classic NetCDF file the library reads zeros for ever, and it does not tell where a
// variable lies. So such a file is also opened from memory, which has an end.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "runtime/io/netcdf_file.h"

namespace bnm::io {

bool is_classic(const std::filesystem::path& path);

// The file with some bytes that are not zero after it.
class PaddedFile {
 public:
  explicit PaddedFile(const std::filesystem::path& path);

  [[nodiscard]] bool is_open() const { return file_.id >= 0; }
  [[nodiscard]] int id() const { return file_.id; }

 private:
  std::unique_ptr<void, std::function<void(void*)>> bytes_;
  NetcdfHandle file_;
};

}  // namespace bnm::io
