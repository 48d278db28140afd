// What output files need of heavy libraries. They are in a module, which a run loads only if it writes files.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "runtime/io/data.h"

namespace bnm::io {

using Attributes = std::vector<std::pair<std::string, std::string>>;

struct StoredArray {
  std::string group;  // The file's root if empty.
  std::vector<std::string> axes;
  Element element = Element::Real;
  Field field;  // Its label is the variable's name.
};

// Each member throws a std::runtime_error that gives the cause.
struct Writer {
  void (*write_netcdf)(const std::filesystem::path& path, const Attributes& attributes,
                       std::vector<StoredArray> arrays);
  std::string (*sha256_of_file)(const std::filesystem::path& path);  // In hexadecimal.
  std::string (*base64)(std::string_view bytes);
};

// Loads the module.
const Writer& writer();

// Its one entry point.
extern "C" const Writer* bnm_writer();

}  // namespace bnm::io
