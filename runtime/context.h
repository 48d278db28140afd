// The state behind compiled code, and the way out of it when something fails.
#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <csetjmp>
#include <map>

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
};

// What all threads of a run share.
struct Run {
  Run(const Host& given, int thread_count) : host(given), threads(thread_count) {}
  const Host& host;
  int threads;
  Budget budget;
  tbb::enumerable_thread_specific<Workspace> workspaces{std::ref(budget)};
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

  const std::atomic<bool>* stop;  // First, since compiled code reads it there.
  Marks* marks;                   // Second, likewise.
  Run& run;
  Workspace& workspace;
  std::optional<Failure> failure;
  Warnings warnings;
  std::jmp_buf exit;
};

}  // namespace bnm::runtime
