#include <fmt/format.h>

#include "compiler/driver/command_line.h"
#include "compiler/driver/diagnostic_output.h"
#include "compiler/driver/json_output.h"
#include "compiler/driver/large_stack.h"
#include "compiler/driver/manual_output.h"
#include "compiler/driver/profile.h"
#include "compiler/driver/text_output.h"

namespace bnm::driver {
namespace {

Status run(Session& session, const Command& command, const runtime::Watch* watch) {
  const bool writes = !command.out.path.empty();
  std::ptrdiff_t plots = 0;
  std::optional<Provenance> provenance;
  std::optional<Monitor> monitor;
  const ir::Module* module = nullptr;
  const Results results = session.run([&](const elaborate::Program& program) {
    if (writes) command.out.prepare(program);
    if (writes) provenance.emplace(command.options, session.main_file(), program);
    plots = std::ranges::count(program.channels, elaborate::Channel::Role::Plot, &elaborate::Channel::role);
    module = &program.module;
    if (watch != nullptr) monitor.emplace(*watch, *module);
  });
  const Samples samples = monitor ? monitor->finish() : Samples{};
  const std::string json = command.json || writes ? to_json(results) : "";
  fmt::print("{}", command.json ? json : to_text(results));
  std::fflush(stdout);
  if (command.profile) fmt::print(stderr, "{}", describe_profile(*module, samples));
  for (const Diagnostic& warning : results.warnings) tell(warning);
  for (const Experiment& experiment : results.experiments) {
    for (const auto& entry : experiment.entries) {
      const auto* claim = std::get_if<Expectation>(&entry);
      if (claim != nullptr && !claim->passed)
        tell({"expect", claim->span, "this expectation failed: " + claim->detail});
    }
  }
  if (results.failure) {
    tell(*results.failure);
    return Status::RunFailed;
  }
  if (results.experiments.empty()) {
    tell({.code = "no-experiment",
          .message = "there is nothing to run",
          .hint = "add `experiment name { report x = ... }`",
          .severity = "warning"});
  }
  if (writes) command.out.write(results, json, *provenance);
  if (writes && !command.json)
    fmt::print("\nwrote {} and the files beside it\n", command.out.page().string());
  if (!writes && !command.json && plots > 0)
    fmt::print("\n`--out DIR` draws {} figure{}\n", plots, plots == 1 ? "" : "s");
  return results.all_passed() ? Status::Success : Status::ExpectFailed;
}

Status check_for_editor(Session& session) {
  std::vector<Diagnostic> found;
  try {
    session.check();
  } catch (const CompileError& error) {
    found.push_back(error.diagnostic);
  }
  fmt::print("{}", diagnostics_to_json(found));
  return found.empty() ? Status::Success : Status::BadProgram;
}

void document(const Command& command) {
  const std::vector<Topic> manual = read_manual(command.options.stdlib_folder);
  fmt::print("{}", command.markdown ? to_markdown(manual) : look_up(manual, command.doc_name));
}

Status execute(const Command& command) {
  runtime::Watch watch{.follows_progress = is_at_terminal(), .follows_operations = command.profile};
  Options options = command.options;
  if (command.verb == Command::Verb::Run && (watch.follows_progress || watch.follows_operations)) {
    watch.threads = std::vector<runtime::Marks>(
        std::max({1, options.threads, static_cast<int>(std::thread::hardware_concurrency())}));
    options.watch = &watch;
  }
  Session session(options);
  try {
    if (command.verb == Command::Verb::Run) return run(session, command, options.watch);
    if (command.verb == Command::Verb::Emit) fmt::print("{}", session.emit(command.stage));
    if (command.verb == Command::Verb::Check && command.json) return check_for_editor(session);
    if (command.verb == Command::Verb::Check) session.check();
    if (command.verb == Command::Verb::Doc) document(command);
    return Status::Success;
  } catch (const CompileError& error) {
    tell(error.diagnostic);
    return Status::BadProgram;
  } catch (const std::bad_alloc&) {
    tell({"memory", {}, "bnmc ran out of memory", "make the program, its data or its reports smaller"});
  } catch (const std::system_error& error) {
    tell({"system", {}, error.what()});
  } catch (const std::exception& error) {
    tell({"internal", {}, error.what(), "this is a fault in bnmc; please report it with the program"});
  }
  return Status::RunFailed;
}

Status execute_on_large_stack(const Command& command) {
  Status status = Status::RunFailed;
  on_large_stack([&] { status = execute(command); });
  return status;
}

}  // namespace
}  // namespace bnm::driver

int main(int count, char** words) {
  using bnm::driver::Command;
  using bnm::driver::Status;
  const std::variant<Command, Status> parsed = bnm::driver::parse_command_line({words + 1, words + count});
  const Command* command = std::get_if<Command>(&parsed);
  return static_cast<int>(command != nullptr ? bnm::driver::execute_on_large_stack(*command)
                                             : std::get<Status>(parsed));
}
