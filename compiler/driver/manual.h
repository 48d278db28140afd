// What the stdlib's comments and docs/primitives.md say about each public name.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bnm::driver {

struct ManualEntry {
  std::string name;
  std::string signature;
  std::vector<std::string> comment;  // By line.
  std::vector<std::string> members;  // Of a declaration: its states, inputs and functions.
};

// A file of the stdlib, or the primitives.
struct Topic {
  std::string name;
  std::filesystem::path path;  // Empty for the primitives.
  std::vector<std::string> comment;
  std::vector<ManualEntry> entries;
};

// The topics that have public names, in alphabetical order and then the primitives.
std::vector<Topic> read_manual(const std::filesystem::path& stdlib_folder);

}  // namespace bnm::driver
