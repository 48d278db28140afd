// Runs a compiled program.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/numerics/externs.h"

namespace bnm::runtime {

struct Context;
class ProgressFile;
class Ranks;
struct Watch;
using Entry = void (*)(Context*);

struct Failure {
  enum class Kind : std::uint8_t { Check, Memory, Stopped };
  Kind kind = Kind::Check;
  std::int64_t site = 0;
  // Check: the bits of each value shown, in the first lane that failed. Memory: the bytes wanted, as a
  // double.
  std::vector<std::int64_t> shown;
};

struct Host {
  std::span<const void* const> inputs;  // For each slot, a scalar or the first element of an array.
  // Called on the thread that called `run`. The values last only for the call. It must not throw.
  // It says whether the run is to go on.
  std::function<bool(std::int64_t channel, std::span<const Operand> values)> output;
  int threads = 0;  // All cores if 0.
  // Called with the first warning of each site that has any, before the next output or at the end.
  std::function<void(const Failure&)> warn;
  // Code that was compiled to poll needs this, and ends soon after it is set.
  const std::atomic<bool>* stop = nullptr;
  Watch* watch = nullptr;            // Code that was compiled to show its progress or operations needs this.
  ProgressFile* progress = nullptr;  // Keeps the chunks of outer sweeps, and gives back those that it has.
  Ranks* ranks = nullptr;            // The processes that share those chunks.
};

// The same failure and warnings are given at any number of threads and ranks.
std::optional<Failure> run(Entry entry, const Host& host);

}  // namespace bnm::runtime
