// The order in which a sweep's chunks are begun. It never changes a result.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

namespace bnm::runtime {

// The cost of a sweep's points often rises or falls along it, and threads end together if the dearest go
// first. So both ends are begun, and the one that finishes first is the cheap one.
class ChunkQueue {
 public:
  // Each rank is first dealt up to `hand` chunks of its own, so that a few long ones are spread evenly.
  ChunkQueue(const std::vector<std::int64_t>& chunks, int ranks, int hand)
      : waiting_(chunks.begin(), chunks.end()), hands_(ranks) {
    for (int k = 0; k < ranks * hand && !waiting_.empty(); ++k) hands_[k % ranks].push_back(draw());
  }

  std::optional<std::int64_t> take(int rank) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::int64_t>& hand = hands_[rank];
    if (hand.empty()) return waiting_.empty() ? std::nullopt : std::optional(draw());
    const std::int64_t chunk = hand.front();
    hand.erase(hand.begin());
    return chunk;
  }

  void finish(std::int64_t chunk) {
    const std::scoped_lock lock(mutex_);
    if (!goes_back_ && (chunk == first_ || chunk == last_)) goes_back_ = chunk == first_ && last_ >= 0;
  }

 private:
  std::int64_t draw() {
    const bool from_back = goes_back_.value_or(drawn_++ % 2 == 1);
    const std::int64_t chunk = from_back ? waiting_.back() : waiting_.front();
    from_back ? waiting_.pop_back() : waiting_.pop_front();
    if (std::int64_t& outermost = from_back ? last_ : first_; outermost < 0) outermost = chunk;
    return chunk;
  }

  std::mutex mutex_;
  std::deque<std::int64_t> waiting_;
  std::vector<std::vector<std::int64_t>> hands_;
  std::int64_t drawn_ = 0;
  std::int64_t first_ = -1;
  std::int64_t last_ = -1;
  std::optional<bool> goes_back_;
};

}  // namespace bnm::runtime
