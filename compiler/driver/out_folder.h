// What `--out` writes.
#pragma once

#include <filesystem>

#include "compiler/driver/provenance.h"

namespace bnm::driver {

// Its members throw a CompileError if a file cannot be written.
struct OutFolder {
  std::filesystem::path path;
  std::vector<figures::Format> formats{figures::Format::Svg};

  // Makes the folder, so that a bad path shows before a long run. It refuses to go on if a file that the
  // program would write exists and is not a run's.
  void prepare(const elaborate::Program& program) const;

  // Gives the page. What a failed run has finished goes into `unfinished/` if there are earlier results, and
  // the next run that succeeds removes that.
  std::filesystem::path write(const Results& results, const std::string& json,
                              const Provenance& provenance) const;

  [[nodiscard]] std::filesystem::path page() const { return path / "report.html"; }
};

}  // namespace bnm::driver
