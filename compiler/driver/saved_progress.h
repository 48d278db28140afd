// The progress file of a run under `--out`, and what the user is told of it.
#pragma once

#include "runtime/progress_file.h"

namespace bnm::driver {

// The file's name holds the run's fingerprint, so that runs in one folder never meet each other's progress.
struct SavedProgress {
  SavedProgress(const std::filesystem::path& folder, const std::string& fingerprint, bool resumes);

  // For a run that has not finished.
  void keep();

  std::filesystem::path path;
  runtime::ProgressFile file;
};

}  // namespace bnm::driver
