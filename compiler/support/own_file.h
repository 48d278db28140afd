#pragma once

#include <filesystem>

namespace bnm {

// The binary that holds the compiler: bnmc, or the module that Python has loaded.
std::filesystem::path own_file();

}  // namespace bnm
