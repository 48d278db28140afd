#include "compiler/driver/run_command.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "compiler/driver/diagnostic_output.h"
#include "compiler/driver/json_output.h"
#include "compiler/driver/large_stack.h"
#include "compiler/driver/profile.h"
#include "compiler/driver/saved_progress.h"
#include "compiler/driver/signals.h"
#include "compiler/driver/text_output.h"
#include "runtime/cluster/ranks.h"

namespace bnm::driver {
namespace {

void tell_findings(const Results& results) {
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
  } else if (results.experiments.empty()) {
    tell({.code = "no-experiment",
          .message = "there is nothing to run",
          .hint = "add `experiment name { report x = ... }`",
          .severity = "warning"});
  }
}

bool has_finished_anything(const Results& results) {
  return std::ranges::any_of(results.experiments, [](const Experiment& experiment) {
    return !experiment.entries.empty() || !experiment.plots.empty();
  });
}

// Gives the error's number, or 0. A reader that has gone, as `head` does, is no error.
int print(std::string_view text) {
  const bool is_out =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  return is_out || errno == EPIPE ? 0 : errno;
}

void remark(const std::string& text) { std::fputs(text.c_str(), stderr); }

// Open MPI 5 forwards by lines, and moves a half-read line of one stream to the other if that speaks.
void let_launcher_read_errors() {
  const runtime::Stopwatch waited;
  runtime::wait_until([&] {
    int unread = 0;
    return ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0 || waited.seconds() > 0.5;
  });
}

// One thread runs it. Another may end it early, wherever the first has got to, and must then end the process.
class Run {
 public:
  Run(Command command, Options options) : command_(std::move(command)), options_(std::move(options)) {}

  Status run() {
    Ending ending;
    try {
      join_ranks();
      if (is_first()) catch_signals();
      session_.emplace(options_).compile();
      prepare();
      Results results =
          session_->execute(progress_ ? &progress_->file : nullptr, ranks_ ? &*ranks_ : nullptr);
      ending = {results.failure ? Status::RunFailed : Status::Success, results.failure};
      const std::scoped_lock lock(mutex_);
      if (is_first()) ending = conclude(std::move(results));
    } catch (...) {
      ending = ending_by_exception();
      const std::scoped_lock lock(mutex_);
      if (is_first()) conclude_early(take_results(), ending.failure.value());
    }
    if (!ranks_) return ending.status;
    ranks_->finish(static_cast<int>(ending.status),
                   ending.failure ? std::optional(render(*ending.failure)) : std::nullopt);
    return is_first() ? ending.status : Status::Success;
  }

  // It is called again and again.
  void end_if_signalled() {
    const int signal = caught_signal();
    if (signal == 0) return;
    const std::scoped_lock lock(mutex_);
    if (!has_concluded_) {
      std::optional<Results> results = take_results();
      if (since_compiled_ && !results) return;  // They are about to be begun, or to be told.
      conclude_early(
          std::move(results),
          {"stopped", {}, signal == SIGINT ? "the run was interrupted" : "the run was told to stop"});
    }
    die_by(signal);
  }

 private:
  [[nodiscard]] bool is_first() const { return !ranks_ || ranks_->is_first(); }
  [[nodiscard]] bool writes() const { return is_first() && !command_.out.path.empty(); }

  void join_ranks() {
    if (!command_.uses_mpi || runtime::launched_ranks() == 1) return;
    try {
      ranks_.emplace([this](int rank, std::string message) {
        message.erase(message.find_last_not_of('\n') + 1);
        mutex_.lock();  // For good, since the job now ends.
        conclude_early(take_results(), {"rank", {}, fmt::format("rank {} has failed:\n{}", rank, message)});
      });
    } catch (const std::runtime_error& error) {
      throw CompileError(
          "mpi", {}, error.what(),
          "use Open MPI's `mpirun` or `srun --mpi=pmix`; with `--no-mpi` each runs on its own");
    }
    if (options_.threads == 0) options_.threads = ranks_->default_threads();
  }

  void prepare() {
    const runtime::Stopwatch since_compiled;
    const elaborate::Program& program = session_->program();
    const std::string fingerprint = writes() || ranks_ ? session_->fingerprint() : "";
    if (writes()) {
      command_.out.prepare(program);
      provenance_.emplace(command_.options, session_->main_file(), program);
      progress_.emplace(command_.out.path, fingerprint, command_.resumes);
    }
    if (const std::optional<int> stranger =
            ranks_ ? ranks_->meet(fingerprint, options_.threads) : std::nullopt) {
      throw CompileError(
          "mpi", {},
          fmt::format("rank {} has another program, seed, params, data, bnmc or kind of CPU", *stranger),
          "give every rank the same files and options, and on unlike machines `--cpu x86-64-v3`; with "
          "`--no-mpi` each runs on its own");
    }
    const std::scoped_lock lock(mutex_);
    if (options_.watch != nullptr && is_first()) monitor_.emplace(*options_.watch, program.module);
    since_compiled_ = since_compiled;
  }

  std::optional<Results> take_results() { return since_compiled_ ? session_->take_results() : std::nullopt; }

  void conclude_early(std::optional<Results> results, const Diagnostic& cause) {
    has_concluded_ = true;
    if (!results) return tell(cause);
    try {
      if (!results->failure) results->failure = cause;
      conclude(std::move(*results));
    } catch (...) {
      tell(ending_by_exception().failure.value());
    }
  }

  Ending conclude(Results results) {
    has_concluded_ = true;
    results.run_seconds = session_->program().data_seconds + since_compiled_->seconds();
    const Samples samples = monitor_ ? monitor_->finish() : Samples{};
    const std::string json = command_.json || writes() ? to_json(results) : "";
    int print_error = 0;
    const auto print_results = [&] { print_error = print(command_.json ? json : to_text(results)); };
    if (!ranks_) print_results();
    if (command_.profile) show_profile(samples);
    tell_findings(results);

    Ending ending{results.all_passed() ? Status::Success : Status::ExpectFailed, results.failure};
    std::string last_line;
    try {
      last_line = write(results, json);
    } catch (...) {
      const Ending unwritten = ending_by_exception();
      tell(*(ending.failure = unwritten.failure));
      ending.status = ending.failure->code == "file" ? Status::RunFailed : unwritten.status;
    }
    if (print_error != 0) {
      ending = {
          Status::RunFailed,
          Diagnostic{"file", {}, fmt::format("cannot print the results: {}", std::strerror(print_error))}};
      tell(*ending.failure);
    }
    if (results.failure) ending.status = Status::RunFailed;
    if (progress_) ending.failure ? progress_->keep() : progress_->file.remove();
    if (ranks_) {
      let_launcher_read_errors();
      print_results();
    }
    if (!command_.json) print(last_line);
    return ending;
  }

  void show_profile(const Samples& samples) const {
    remark(describe_profile(session_->program().module, samples));
    for (int rank = 0; ranks_ && rank < ranks_->size(); ++rank)
      remark(fmt::format("rank {} ran {} turns of sweeps\n", rank, ranks_->turns(rank)));
  }

  // Gives a last line for the text.
  [[nodiscard]] std::string write(const Results& results, const std::string& json) const {
    if (writes() && (!results.failure || has_finished_anything(results))) {
      const std::string page = command_.out.write(results, json, *provenance_).string();
      if (!results.failure) return fmt::format("\nwrote {} and the files beside it\n", page);
      remark(fmt::format("wrote what was finished to {} and the files beside it\n", page));
    }
    const auto plots = std::ranges::count(session_->program().channels, elaborate::Channel::Role::Plot,
                                          &elaborate::Channel::role);
    if (results.failure || plots == 0) return "";
    return fmt::format("\n`--out DIR` draws {} figure{}\n", plots, plots == 1 ? "" : "s");
  }

  const Command command_;
  Options options_;
  std::optional<runtime::Ranks> ranks_;
  std::optional<Session> session_;
  std::optional<Provenance> provenance_;
  std::optional<SavedProgress> progress_;

  std::mutex mutex_;                                  // Of what follows, and of all output.
  std::optional<runtime::Stopwatch> since_compiled_;  // Set once all that is above is ready.
  std::optional<Monitor> monitor_;
  bool has_concluded_ = false;
};

}  // namespace

Status run_command(const Command& command, const Options& options) {
  // A closed pipe or a limit on the size of files makes a write fail, and the run keeps what it can.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  static Run& run = *new Run(command, options);  // Never freed, which would only delay the exit.
  Status status = Status::RunFailed;
  LargeStack().run([&] { status = run.run(); }, [&] { run.end_if_signalled(); });
  run.end_if_signalled();
  return status;
}

}  // namespace bnm::driver
