// Where the compiler looks for what it needs, unless it is told otherwise.
#pragma once

#include <filesystem>
#include <optional>

namespace bnm::driver {

std::filesystem::path default_stdlib_folder();
std::optional<std::filesystem::path> default_cache_folder();

}  // namespace bnm::driver
