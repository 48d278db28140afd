// Machine code kept on disk between runs. Whatever goes wrong here only costs a compilation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "compiler/codegen/compile.h"

namespace bnm::codegen {

// BLAKE3, in hexadecimal.
std::string digest(const std::vector<std::string_view>& parts);
// The linker's digest of this binary. It is read from memory, since the file may have been replaced.
std::string_view build_identity();

class CacheEntry {
 public:
  CacheEntry(const std::filesystem::path& folder, const Target& target, std::string_view key);

  [[nodiscard]] std::optional<std::string> read() const;
  void write(std::string_view object) const;

 private:
  [[nodiscard]] std::string checksum(std::string_view object) const;

  std::filesystem::path path_;
};

}  // namespace bnm::codegen
