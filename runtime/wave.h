// Chunks of one loop that may finish in any order, since there is room for all their partials.
#pragma once

#include <algorithm>

#include "runtime/abi.h"
#include "runtime/context.h"

namespace bnm::runtime {

// Its members may be called from several threads at once.
class Wave {
 public:
  struct Outcome {
    Warnings warnings;
    std::optional<Failure> failure;
  };

  Wave(const ChunkedLoop& whole, std::int64_t size, std::int64_t first_chunk, std::int64_t end_chunk,
       std::byte* partials)
      : loop(whole), first(first_chunk), end(end_chunk), size_(size), partials_(partials), reached_(end) {}

  [[nodiscard]] std::int64_t first_turn(std::int64_t chunk) const { return chunk * size_; }
  [[nodiscard]] std::int64_t turns(std::int64_t chunk) const {
    return std::min(size_, loop.count - first_turn(chunk));
  }
  [[nodiscard]] std::byte* partial(std::int64_t chunk) const {
    return chunk == 0 ? loop.total : partials_ + ((chunk - first) * loop.partial_bytes);
  }
  // The lowest chunk that is known to have failed, or else `end`. None beyond it need run.
  [[nodiscard]] std::int64_t reached() const { return reached_; }

  void run(Context& own, std::int64_t chunk) {
    const std::int64_t begin = first_turn(chunk);
    own.attempt([&] { loop.body(&own, loop.body_captures, begin, begin + turns(chunk), partial(chunk)); });
    note(chunk, {std::exchange(own.warnings, {}), std::exchange(own.failure, {})});
  }

  void note(std::int64_t chunk, Outcome outcome) {
    if (outcome.warnings.empty() && !outcome.failure) return;
    const std::scoped_lock lock(mutex_);
    if (outcome.failure && chunk < reached_) reached_ = chunk;
    outcomes_[chunk] = std::move(outcome);
  }

  Outcome outcome(std::int64_t chunk) {
    const std::scoped_lock lock(mutex_);
    const auto found = outcomes_.find(chunk);
    return found != outcomes_.end() ? found->second : Outcome{};
  }

  // Gives the context the warnings and the failure that it would have met, had it run the chunks in order.
  void hand_to(Context& context) {
    for (auto& [chunk, outcome] : outcomes_) {
      if (chunk <= reached_) context.warnings.merge(outcome.warnings);
      if (chunk == reached_) context.failure = outcome.failure;
    }
  }

  const ChunkedLoop& loop;
  const std::int64_t first;
  const std::int64_t end;
  std::atomic<double> busy_seconds = 0;  // Of all threads.

 private:
  std::int64_t size_;
  std::byte* partials_;
  std::atomic<std::int64_t> reached_;
  std::mutex mutex_;
  std::map<std::int64_t, Outcome> outcomes_;  // Of each chunk that warned or failed.
};

}  // namespace bnm::runtime
