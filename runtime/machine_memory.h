#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace bnm::runtime {

// The bytes of physical memory, or the limit of this process's control group if that is lower.
inline std::int64_t machine_memory() {
  static const std::int64_t limit = [] {
    std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (std::int64_t allowed = 0; std::ifstream(path) >> allowed) bytes = std::min(bytes, allowed);
    }
    return bytes;
  }();
  return limit;
}

}  // namespace bnm::runtime
