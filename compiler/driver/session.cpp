#include "compiler/driver/session.h"

#include <fmt/format.h>

#include "compiler/codegen/cache.h"
#include "compiler/domains/elaborate_program.h"
#include "compiler/driver/program_cache.h"
#include "compiler/elaborate/feeds.h"
#include "compiler/ir/print.h"
#include "compiler/passes/pipeline.h"
#include "runtime/cluster/ranks.h"
#include "runtime/stopwatch.h"
#include "runtime/watch.h"

namespace bnm::driver {

Session::Session(Options options) : options_(std::move(options)) {
  elaborate::Settings& settings = options_.settings;
  if (settings.feeds != nullptr || !options_.cache_folder) return;
  own_feeds_ = std::make_shared<elaborate::Feeds>();
  own_feeds_->first.seed = settings.seed;
  for (const auto& [name, path] : settings.data) own_feeds_->first.data[name] = {path};
  settings.feeds = own_feeds_.get();
}

void Session::load() {
  elaborate::Library& library = library_.emplace(options_.stdlib_folder);
  main_file_ =
      options_.text ? &library.load(Source{options_.file, *options_.text}) : &library.load(options_.file);
}

void Session::check() {
  load();
  domains::elaborate_program(library_.value(), *main_file_, options_.settings, program_);
}

std::vector<Diagnostic> Session::find_mistakes() {
  std::vector<Diagnostic> mistakes;
  try {
    load();
    domains::elaborate_program(library_.value(), *main_file_, options_.settings, program_, &mistakes);
  } catch (const CompileError& error) {
    mistakes.push_back(error.diagnostic);
  }
  return mistakes;
}

codegen::Target Session::target() const {
  codegen::Target target = codegen::find_target(options_.cpu);
  target.polls = options_.stop != nullptr;
  target.shows_progress = options_.watch != nullptr && options_.watch->follows_progress;
  target.shows_operations = options_.watch != nullptr && options_.watch->follows_operations;
  return target;
}

void Session::lower(const codegen::Target& target) {
  domains::elaborate_program(library_.value(), *main_file_, options_.settings, program_);
  passes::lower(program_.module,
                {options_.scalar ? 1 : target.vector_width, options_.optimize, options_.verify});
}

std::string Session::emit(Stage stage) {
  const codegen::Target target = this->target();
  load();
  lower(target);
  if (stage == Stage::Ir) return ir::print(program_.module);
  return stage == Stage::Llvm ? codegen::emit_llvm(program_.module, target)
                              : codegen::emit_assembly(program_.module, target);
}

void Session::compile() {
  const runtime::Stopwatch stopwatch;
  const codegen::Target target = this->target();
  load();
  // A profile and the verifier need the operations, which are not kept.
  std::optional<CachedProgram> cached;
  if (options_.cache_folder && !target.shows_operations && !options_.verify)
    cached.emplace(options_, target, library_.value());
  if (std::optional<codegen::MachineCode> code = cached ? cached->read(program_) : std::nullopt) {
    executable_ = codegen::load(std::move(*code));
  } else {
    lower(target);
    executable_ = codegen::compile(program_.module, target, options_.cache_folder, options_.threads);
    if (cached) cached->write(program_, executable_.machine_code);
  }
  compile_seconds_ = stopwatch.seconds() - program_.data_seconds;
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

std::string Session::fingerprint() const {
  std::vector<std::string_view> parts{executable_.machine_code.meaning};
  for (const elaborate::InputData& input : program_.inputs) {
    std::visit(
        [&](const auto& values) {
          parts.emplace_back(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
        },
        input);
  }
  return codegen::digest(parts);
}

std::optional<Results> Session::take_results() {
  const std::scoped_lock lock(results_mutex_);
  for (const auto& [site, warning] : std::exchange(warnings_, {})) {
    if (results_) record_warning(program_, warning, *results_);
  }
  return std::exchange(results_, std::nullopt);
}

Results Session::execute(runtime::ProgressFile* progress, runtime::Ranks* ranks) {
  const runtime::Stopwatch stopwatch;
  if (const std::scoped_lock lock(results_mutex_); ranks == nullptr || ranks->is_first())
    results_ = Results{.seed = options_.settings.seed, .compile_seconds = compile_seconds_};
  std::vector<const void*> inputs;
  inputs.reserve(program_.inputs.size());
  for (const elaborate::InputData& input : program_.inputs) {
    inputs.push_back(std::visit([](const auto& values) -> const void* { return values.data(); }, input));
  }
  if (options_.settings.feeds != nullptr) point_at_loans(*options_.settings.feeds, inputs);
  const auto output = [&](std::int64_t channel, std::span<const runtime::Operand> values) {
    const std::scoped_lock lock(results_mutex_);
    if (!results_) return true;
    try {
      record(program_, program_.channels[channel], values, *results_);
    } catch (const std::bad_alloc&) {
      results_->failure = {"memory", program_.channels[channel].span, "this is too large to keep in memory",
                           "report a part or a summary of it"};
    }
    return !results_->failure;
  };
  const auto warn = [&](const runtime::Failure& warning) {
    const std::scoped_lock lock(results_mutex_);
    warnings_.emplace(warning.site, warning);
  };
  const std::optional<runtime::Failure> failure =
      runtime::run(executable_.entry,
                   {inputs, output, options_.threads, warn, options_.stop, options_.watch, progress, ranks});
  Results results = take_results().value_or(Results{});
  if (failure && !results.failure) results.failure = explain(program_, *failure);
  results.run_seconds = stopwatch.seconds();
  return results;
}

}  // namespace bnm::driver
