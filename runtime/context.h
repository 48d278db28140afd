// The state behind compiled code, and the way out of it when something fails.
#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <csetjmp>
#include <exception>
#include <map>
#include <set>
#include <string>

#include "runtime/arena.h"
#include "runtime/bag.h"
#include "runtime/run.h"
#include "runtime/watch.h"

namespace bnm::runtime {

// What one thread has allocated.
struct Workspace {
  explicit Workspace(Budget& budget) : arena(budget) {}
  Arena arena;
  std::vector<std::unique_ptr<Bag>> bags;
  int sweeps = 0;  // The outer sweeps that it is working on, one within another.
};

// What all threads of a run share.
struct Run {
  Run(const Host& given, int thread_count) : host(given), threads(thread_count) {}
  const Host& host;
  int threads;
  Budget budget;
  tbb::enumerable_thread_specific<Workspace> workspaces{std::ref(budget)};
  std::atomic<int> busy_threads = 0;  // Those that are working on an outer sweep.
  std::set<std::int64_t> told_sites;
  std::once_flag has_thrown;
  std::exception_ptr thrown;  // It cannot pass through compiled code, so `run` throws it again.
};

// The first warning of each site.
using Warnings = std::map<std::int64_t, Failure>;

// One task's stay in compiled code.
struct Context {
  explicit Context(Run& shared)
      : stop(shared.host.stop),
        marks(own_marks(shared.host.watch)),
        run(shared),
        workspace(shared.workspaces.local()) {}

  // Runs `task`, and says whether it ended without failing. Compiled code has no unwind tables, so a failure
  // jumps straight back here: no frame in between may hold anything with a destructor.
  template <class Task>
  bool attempt(const Task& task) {
    if (setjmp(exit) != 0) return false;
    task();
    return true;
  }

  // Ends the attempt. `failure` is already set.
  [[noreturn]] void leave() { std::longjmp(exit, 1); }

  // Only the run's first context does so.
  void tell_warnings() const {
    for (const auto& [site, warning] : warnings) {
      if (run.host.warn && run.told_sites.insert(site).second) run.host.warn(warning);
    }
  }

  const std::atomic<bool>* stop;  // First, since compiled code reads it there.
  Marks* marks;                   // Second, likewise.
  Run& run;
  Workspace& workspace;
  std::optional<Failure> failure;
  Warnings warnings;
  bool is_first = false;
  Ranks* ranks = nullptr;  // Set if every rank is running this same task.
  // These name its latest outer sweep, in the same way in every run.
  std::string place;
  std::int64_t sweeps_begun = 0;
  std::jmp_buf exit;
};

}  // namespace bnm::runtime
