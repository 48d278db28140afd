// The library's entry point: one program, from its source to its results.
#pragma once

#include "compiler/codegen/compile.h"
#include "compiler/driver/results.h"
#include "compiler/elaborate/library.h"

namespace bnm::elaborate {
struct Given;
}  // namespace bnm::elaborate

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
  std::optional<std::string> text;          // The program, if `file` is not to be read.
  const std::atomic<bool>* stop = nullptr;  // Ends a run soon after it is set. Slows the code a little.
  runtime::Watch* watch = nullptr;          // Where a run shows its progress. Likewise.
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

  // The two halves of `run`. Between runs, `feed` may give the program other values; see elaborate::feed.
  void compile();
  Results execute();
  bool feed(const elaborate::Given& given, int threads);
  // The program's own files that have been read.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  // Once the program is checked.
  [[nodiscard]] const elaborate::File& main_file() const { return *main_file_; }

 private:
  codegen::Target lower();

  Options options_;
  std::optional<elaborate::Library> library_;
  const elaborate::File* main_file_ = nullptr;
  elaborate::Program program_;
  codegen::Executable executable_;
  double compile_seconds_ = 0;
};

}  // namespace bnm::driver
