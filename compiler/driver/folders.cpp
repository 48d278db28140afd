#include "compiler/driver/folders.h"

#include <cstdlib>

#include "compiler/support/own_file.h"

namespace bnm::driver {
namespace {

std::optional<std::filesystem::path> path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::optional<std::filesystem::path>(value) : std::nullopt;
}

}  // namespace

std::optional<std::filesystem::path> default_cache_folder() {
  if (auto chosen = path_in("BNM_CACHE_DIR")) return chosen;
  if (const auto caches = path_in("XDG_CACHE_HOME")) return *caches / "bnm";
  if (const auto home = path_in("HOME")) return *home / ".cache" / "bnm";
  return std::nullopt;
}

// share/ stands beside the folder of the binary. The build links its stdlib to the source tree's.
std::filesystem::path default_stdlib_folder() {
  return path_in("BNM_STDLIB").value_or(own_file().parent_path().parent_path() / "share" / "bnm" / "stdlib");
}

}  // namespace bnm::driver
