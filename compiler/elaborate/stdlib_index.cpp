#include "compiler/elaborate/stdlib_index.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/support/diagnostic.h"

namespace bnm::elaborate {

std::vector<std::filesystem::path> stdlib_files(const std::filesystem::path& folder) {
  std::error_code error;
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
    if (entry.path().extension() == ".bnm") paths.push_back(entry.path());
  }
  if (paths.empty()) {
    throw CompileError("file", {}, fmt::format("there is no standard library in `{}`", folder.string()),
                       "set BNM_STDLIB to its folder");
  }
  std::ranges::sort(paths);
  return paths;
}

std::string_view declared_name(std::string_view line) {
  if (line.empty() || line.front() == ' ' || line.front() == '\t') return {};
  line = line.substr(0, line.find_first_of("#([{}])=:~"));
  line = line.substr(0, line.find_last_not_of(" \r") + 1);
  return line.substr(line.rfind(' ') + 1);
}

}  // namespace bnm::elaborate
