// Delivery in two stages: count the events of each target in a byte, then add amount * count.
#pragma once

#include "runtime/events/delivery.h"

namespace bnm::runtime {

inline constexpr std::size_t kMostCounted = 255;

// Takes at most kMostCounted sources, and a store without repeats, so that no count overflows.
void add_counted(const SynapseStore& store, std::span<const std::int64_t> sources, const Jump& jump);

}  // namespace bnm::runtime
