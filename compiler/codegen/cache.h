// Machine code kept on disk between runs. Whatever goes wrong here only costs a compilation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "compiler/codegen/compile.h"

namespace bnm::codegen {

class CacheEntry {
 public:
  CacheEntry(const std::filesystem::path& folder, const ir::Module& module, const Target& target);

  [[nodiscard]] std::optional<std::string> read() const;
  void write(std::string_view object) const;

 private:
  [[nodiscard]] std::string checksum(std::string_view object) const;

  std::filesystem::path path_;  // Empty if nothing can be cached.
};

}  // namespace bnm::codegen
