// What `--out` writes.
#pragma once

#include <filesystem>
#include <string>

namespace bnm::driver {

// Makes the folder, so that a bad path shows before a long run. Throws a CompileError if it cannot be
// written, or holds a results.json that is not a run's.
void prepare_out_folder(const std::filesystem::path& folder);

// Replaces results.json in one step, so that no reader sees half of it.
void write_results(const std::filesystem::path& folder, const std::string& json);

}  // namespace bnm::driver
