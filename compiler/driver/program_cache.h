// A whole compiled program kept on disk, so that a second run need not be elaborated.
#pragma once

#include "compiler/codegen/cache.h"
#include "compiler/driver/session.h"

namespace bnm::driver {

// The key is the text of every source file, the stdlib's too, the target, and all settings but the seed. No
// data are kept: an entry serves only while its files are untouched, and they are read again.
class CachedProgram {
 public:
  // The options have a cache folder and feeds, and the library has loaded the program's files.
  CachedProgram(const Options& options, const codegen::Target& target, elaborate::Library& library);

  // Sets the program and the feeds too. The module gets its sites, and no operations.
  std::optional<codegen::MachineCode> read(elaborate::Program& program);
  // Leaves its arguments as they were.
  void write(elaborate::Program& program, codegen::MachineCode& code) const;

 private:
  [[nodiscard]] std::vector<const Source*> sources() const;

  elaborate::Library& library_;
  elaborate::Feeds& feeds_;
  std::size_t keyed_files_;
  std::size_t first_setting_;  // Elaboration loads more files, for the text of each `--set`.
  codegen::CacheEntry entry_;
};

}  // namespace bnm::driver
