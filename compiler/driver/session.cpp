#include "compiler/driver/session.h"

#include <fmt/format.h>

#include <chrono>

#include "compiler/domains/elaborate_program.h"
#include "compiler/elaborate/feeds.h"
#include "compiler/ir/print.h"
#include "compiler/passes/pipeline.h"
#include "runtime/watch.h"

namespace bnm::driver {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

Session::Session(Options options) : options_(std::move(options)) {}

void Session::check() {
  elaborate::Library& library = library_.emplace(options_.stdlib_folder);
  const elaborate::File& file =
      options_.text ? library.load(Source{options_.file, *options_.text}) : library.load(options_.file);
  main_file_ = &file;
  domains::elaborate_program(library, file, options_.settings, program_);
}

codegen::Target Session::lower() {
  codegen::Target target = codegen::find_target(options_.cpu);
  target.polls = options_.stop != nullptr;
  target.shows_progress = options_.watch != nullptr && options_.watch->follows_progress;
  target.shows_operations = options_.watch != nullptr && options_.watch->follows_operations;
  check();
  passes::lower(program_.module,
                {options_.scalar ? 1 : target.vector_width, options_.optimize, options_.verify});
  return target;
}

std::string Session::emit(Stage stage) {
  const codegen::Target target = lower();
  if (stage == Stage::Ir) return ir::print(program_.module);
  return stage == Stage::Llvm ? codegen::emit_llvm(program_.module, target)
                              : codegen::emit_assembly(program_.module, target);
}

Results Session::run(const std::function<void(const elaborate::Program&)>& before) {
  const Clock::time_point start = Clock::now();
  compile();
  if (before) before(program_);
  Results results = execute();
  results.run_seconds = seconds_since(start) - results.compile_seconds;
  return results;
}

void Session::compile() {
  const Clock::time_point start = Clock::now();
  const codegen::Target target = lower();
  executable_ = codegen::compile(program_.module, target, options_.cache_folder);
  compile_seconds_ = seconds_since(start) - program_.data_seconds;
}

bool Session::feed(const elaborate::Given& given, int threads) {
  ensure(options_.settings.feeds != nullptr, "a session with no feeds is fed");
  options_.settings.seed = given.seed;
  options_.threads = threads;
  compile_seconds_ = 0;
  return elaborate::feed(program_, *options_.settings.feeds, given);
}

std::vector<std::filesystem::path> Session::files() const {
  return library_ ? library_->paths() : std::vector<std::filesystem::path>{};
}

Results Session::execute() {
  const Clock::time_point start = Clock::now();
  Results results{.seed = options_.settings.seed, .compile_seconds = compile_seconds_};
  std::vector<const void*> inputs;
  inputs.reserve(program_.inputs.size());
  for (const elaborate::InputData& input : program_.inputs) {
    inputs.push_back(std::visit([](const auto& values) -> const void* { return values.data(); }, input));
  }
  const auto output = [&](std::int64_t channel, std::span<const runtime::Operand> values) {
    try {
      record(program_, program_.channels[channel], values, results);
    } catch (const std::bad_alloc&) {
      results.failure = {"memory", program_.channels[channel].span, "this is too large to keep in memory",
                         "report a part or a summary of it"};
    }
  };
  const auto warn = [&](const runtime::Failure& warning) { record_warning(program_, warning, results); };
  const std::optional<runtime::Failure> failure = runtime::run(
      executable_.entry, {inputs, output, options_.threads, warn, options_.stop, options_.watch});
  if (failure && !results.failure) results.failure = explain(program_, *failure);
  results.run_seconds = seconds_since(start);
  return results;
}

}  // namespace bnm::driver
