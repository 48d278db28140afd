// What a run shows of itself to another thread, for a progress bar and for a profile.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace bnm::runtime {

struct Context;

// Compiled code writes these fields by their offsets. Each thread has a cache line of its own.
struct alignas(64) Marks {
  std::atomic<double> share = 0;            // Of the present outermost loop, done by this thread.
  std::atomic<std::int64_t> operation = 0;  // Counting from 1 in codegen::profiled_operations, or 0 if idle.
};

struct Watch {
  bool follows_progress = false;
  bool follows_operations = false;
  std::vector<Marks> threads;
  std::atomic<std::int64_t> loops_begun = 0;  // Outermost ones.
  std::atomic<std::int64_t> site = 0;         // Of the last of them.
  std::atomic<double> given_share = 0;        // Of that loop, done by an earlier run.
};

// This thread's, or null if there is no watch.
Marks* own_marks(Watch* watch);

// Compiled code calls it before each outermost loop.
void begin_progress(Context* context, std::int64_t site);

}  // namespace bnm::runtime
