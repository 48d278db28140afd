// The library's entry point: one program, from its source to its results.
#pragma once

#include <mutex>

#include "compiler/codegen/compile.h"
#include "compiler/driver/results.h"
#include "compiler/elaborate/library.h"

namespace bnm::elaborate {
struct Feeds;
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
  // As `check`, but it goes on after a mistake.
  std::vector<Diagnostic> find_mistakes();
  std::string emit(Stage stage);

  // Between runs, `feed` may give the program other values; see elaborate::feed.
  void compile();
  Results execute(runtime::ProgressFile* progress = nullptr, runtime::Ranks* ranks = nullptr);
  // What `execute` has found so far. Any thread may take it, and the run then records nothing more.
  // There is nothing to take before it has begun, or once it is returning.
  std::optional<Results> take_results();
  // Equal for two runs only if their results are: a digest of the code, the seed, the params and the data.
  [[nodiscard]] std::string fingerprint() const;
  [[nodiscard]] const elaborate::Program& program() const { return program_; }
  bool feed(const elaborate::Given& given, int threads);
  // The program's own files that have been read.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  // Once the program is checked.
  [[nodiscard]] const elaborate::File& main_file() const { return *main_file_; }

 private:
  void load();
  [[nodiscard]] codegen::Target target() const;
  void lower(const codegen::Target& target);

  Options options_;
  std::shared_ptr<elaborate::Feeds> own_feeds_;  // For the cache, if the host has none.
  std::optional<elaborate::Library> library_;
  const elaborate::File* main_file_ = nullptr;
  elaborate::Program program_;
  codegen::Executable executable_;
  double compile_seconds_ = 0;
  std::mutex results_mutex_;
  std::optional<Results> results_;                     // While a run records them.
  std::map<std::int64_t, runtime::Failure> warnings_;  // By their sites.
};

}  // namespace bnm::driver
