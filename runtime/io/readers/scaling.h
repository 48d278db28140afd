// Numbers that a file packs as small integers, with a scale and an offset.
#pragma once

#include "runtime/io/raw_array.h"

namespace bnm::io {

// Turns an array of numbers into doubles, and gives them.
inline std::vector<double>& as_reals(RawArray& array) {
  if (const auto* ints = std::get_if<std::vector<std::int64_t>>(&array.values))
    array.values = std::vector<double>(ints->begin(), ints->end());
  return std::get<std::vector<double>>(array.values);
}

inline void rescale(RawArray& array, double scale, double offset) {
  if ((scale == 1 && offset == 0) || std::holds_alternative<std::vector<std::string>>(array.values)) return;
  for (double& value : as_reals(array)) value = (value * scale) + offset;
}

}  // namespace bnm::io
