// What it takes to repeat a run.
#pragma once

#include "compiler/driver/session.h"

namespace bnm::driver {

struct Provenance {
  struct Param {
    std::string name;
    std::string usual;                 // As the program writes it.
    std::optional<std::string> given;  // By `--set`.
  };
  struct DataFile {
    std::string path;
    std::string sha256;
  };

  // Reads the data files, so it is made before the run.
  Provenance(const Options& options, const elaborate::File& file, const elaborate::Program& program);

  std::string version;
  std::string command;                 // For a POSIX shell.
  std::vector<const Source*> sources;  // The program, then what it imports.
  std::vector<Param> params;
  std::vector<DataFile> data;
};

}  // namespace bnm::driver
