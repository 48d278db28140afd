#include <fmt/format.h>
#include <pthread.h>

#include "compiler/driver/command_line.h"
#include "compiler/driver/json_output.h"
#include "compiler/driver/text_output.h"

namespace bnm::driver {
namespace {

void tell(const Diagnostic& diagnostic) { fmt::print(stderr, "{}", render(diagnostic)); }

Status run(Session& session, const Command& command) {
  const bool writes = !command.out.path.empty();
  std::ptrdiff_t plots = 0;
  const Results results = session.run([&](const elaborate::Program& program) {
    if (writes) command.out.prepare(program);
    plots = std::ranges::count(program.channels, elaborate::Channel::Role::Plot, &elaborate::Channel::role);
  });
  const std::string json = command.json || writes ? to_json(results) : "";
  fmt::print("{}", command.json ? json : to_text(results));
  std::fflush(stdout);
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
  if (writes) command.out.write(results, json);
  if (plots > 0 && !command.json) {
    const std::string figures = fmt::format("{} figure{}", plots, plots == 1 ? "" : "s");
    fmt::print("\n{}\n", writes ? fmt::format("drew {} in {}", figures, command.out.path.string())
                                : fmt::format("`--out DIR` draws {}", figures));
  }
  return results.all_passed() ? Status::Success : Status::ExpectFailed;
}

Status execute(const Command& command) {
  Session session(command.options);
  try {
    if (command.verb == Command::Verb::Run) return run(session, command);
    if (command.verb == Command::Verb::Emit) fmt::print("{}", session.emit(command.stage));
    if (command.verb == Command::Verb::Check) session.check();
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

// The compiler recurses as deeply as the limits let a program nest, which takes more than the usual stack.
Status execute_on_large_stack(const Command& command) {
  constexpr std::size_t kStackBytes = std::size_t{512} << 20U;
  Status status = Status::RunFailed;
  std::function<void()> work = [&] { status = execute(command); };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  if (pthread_create(&thread, &attributes, start, &work) != 0) return execute(command);
  pthread_join(thread, nullptr);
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
