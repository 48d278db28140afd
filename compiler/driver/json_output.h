#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// The object that `--json` prints. docs/command-line.md gives its form.
std::string to_json(const Results& results);

struct TableFile {
  std::string name;
  std::string experiment;
  std::string report;
  std::size_t rows;
};

// The format's version and the origin of each CSV file, which have no room in the file itself.
std::string to_manifest(const std::vector<TableFile>& tables, const std::string& version);

}  // namespace bnm::driver
