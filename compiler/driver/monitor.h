// A thread that looks at a run from outside: it draws the progress bar, and samples the profile.
#pragma once

#include <chrono>
#include <map>
#include <thread>

#include "compiler/ir/ir.h"
#include "runtime/watch.h"

namespace bnm::driver {

// Seconds of all threads, by the value of Marks::operation.
using Samples = std::map<std::int64_t, double>;

class Monitor {
 public:
  Monitor(const runtime::Watch& watch, const ir::Module& module);

  // Ends the thread, and wipes the bar. So does the destructor.
  Samples finish();

 private:
  using Clock = std::chrono::steady_clock;

  void follow(const std::stop_token& stop);
  void draw(Clock::time_point now);
  void show(const std::string& line);

  const runtime::Watch& watch_;
  const ir::Module& module_;
  Samples samples_;
  std::int64_t loops_seen_ = 0;
  Clock::time_point loop_start_ = Clock::now();
  std::string shown_;
  std::jthread thread_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace bnm::driver
