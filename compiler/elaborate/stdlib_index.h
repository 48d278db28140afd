// How the stdlib's names are found without parsing it.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace bnm::elaborate {

// In alphabetical order. Throws a CompileError if there are none.
std::vector<std::filesystem::path> stdlib_files(const std::filesystem::path& folder);

// Of a line that starts in the first column, the last word before any bracket or operator.
std::string_view declared_name(std::string_view line);

}  // namespace bnm::elaborate
