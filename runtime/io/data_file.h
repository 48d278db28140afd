// What the reader of a file format provides.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/data.h"
#include "runtime/io/raw_array.h"

namespace bnm::io {

// A reader's DataError gives only the cause: read_data adds the file's name.
class DataFile {
 public:
  virtual ~DataFile() = default;

  // The columns or variables. One inside a struct or object is named `outer.inner`.
  const std::vector<std::string>& names() const { return names_; }

  virtual RawArray read(std::size_t name_index) = 0;

  // The file's content as a single array without a name, if it can be taken as one for `field`.
  virtual std::optional<RawArray> read_unnamed(const FieldRequest& /*field*/) { return std::nullopt; }

 protected:
  std::vector<std::string> names_;
};

// Loads the reader for the file's extension and opens the file with it.
std::unique_ptr<DataFile> open_file(const DataRequest& request);

// The one entry point of each reader module.
extern "C" void bnm_open_data_file(const DataRequest& request, std::unique_ptr<DataFile>& file);

}  // namespace bnm::io
