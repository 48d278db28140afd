// Room for as many values as a file says that it holds.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <vector>

#include "runtime/machine_memory.h"

namespace bnm::io {

// An empty vector with this capacity. It asks for huge pages, since page faults cost more than the reading.
template <typename T>
std::vector<T> reserved(std::size_t count) {
  constexpr std::size_t kHugePage = 1 << 21;
  std::vector<T> values;
  const bool is_large = count >= 2 * kHugePage / sizeof(T);
  if (is_large && count > static_cast<std::size_t>(runtime::machine_memory()) / sizeof(T))
    throw std::bad_alloc();
  values.reserve(count);
  if (is_large) {
    auto* start = reinterpret_cast<char*>(values.data());
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
    madvise(start + lead, ((count * sizeof(T)) - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  return values;
}

template <typename T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> values = reserved<T>(count);
  values.resize(count);
  return values;
}

}  // namespace bnm::io
