#pragma once

#include <cstdint>
#include <functional>

namespace bnm::runtime {

// Calls `body` on each of 0..count, as tasks that the run's threads share, and waits for them all.
void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& body);

}  // namespace bnm::runtime
