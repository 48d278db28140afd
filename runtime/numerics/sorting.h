// Sorting, for other externs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace bnm::runtime {

// The positions that would sort the values. Equal ones keep their order, and NaN comes last.
std::vector<std::int64_t> ascending_order(std::span<const double> values);

}  // namespace bnm::runtime
