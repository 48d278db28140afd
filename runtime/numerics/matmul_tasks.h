// Shares the rows or columns of a large product among threads.
#pragma once

#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdint>

#include "runtime/numerics/in_parallel.h"

namespace bnm::runtime {

// Multiply-adds that repay waking a thread: about 50 microseconds. An element of an operand costs about
// as much to fetch as kFetchCost of them.
inline constexpr std::int64_t kWorkPerTask = 3'000'000;
inline constexpr std::int64_t kFetchCost = 8;

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

// Calls body(first, count) on pieces that cover 0..size, each but the last a multiple of `grain`.
// `work` is in multiply-adds; 0 keeps all on this thread.
template <class Body>
void share_out(std::int64_t work, std::int64_t size, std::int64_t grain, const Body& body) {
  if (work < 2 * kWorkPerTask || size <= grain) return body(0, size);
  const auto tasks = std::min<std::int64_t>(work / kWorkPerTask, tbb::this_task_arena::max_concurrency());
  const std::int64_t piece = divide_up(divide_up(size, tasks), grain) * grain;
  // Isolated, so that a waiting thread does not start unrelated work in the middle of its caller's.
  tbb::this_task_arena::isolate([&] {
    in_parallel(divide_up(size, piece),
                [&](std::int64_t k) { body(k * piece, std::min(piece, size - k * piece)); });
  });
}

}  // namespace bnm::runtime
