// The library's entry point: one program, from its source to its results.
#pragma once

#include "compiler/codegen/compile.h"
#include "compiler/driver/results.h"
#include "compiler/elaborate/library.h"

namespace bnm::driver {

struct Options {
  std::filesystem::path file;
  std::filesystem::path stdlib_folder;
  std::optional<std::filesystem::path> cache_folder;
  elaborate::Settings settings;
  std::string cpu;
  int threads = 0;  // All cores if 0.
  bool scalar = false;
  bool optimize = true;
  bool verify = false;
};

enum class Stage : std::uint8_t { Ir, Llvm, Assembly };

// Every member may throw a CompileError, whose spans are valid while the session is.
class Session {
 public:
  explicit Session(Options options);

  void check();
  std::string emit(Stage stage);
  // `before` is called once the program is compiled, and may throw to keep it from running.
  Results run(const std::function<void(const elaborate::Program&)>& before = {});

 private:
  codegen::Target lower();

  Options options_;
  std::optional<elaborate::Library> library_;
  elaborate::Program program_;
};

}  // namespace bnm::driver
