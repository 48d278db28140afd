// A large table of zeros, which are not written: the kernel clears each page when it is first touched.
#include <sys/mman.h>

#include <array>
#include <cstring>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {
namespace {

void untouched_zeros(const Operand* /*arguments*/, const Operand* result) noexcept {
  constexpr std::size_t kLargePage = 2 << 20;
  auto* bytes = static_cast<char*>(result->data);
  const std::size_t size = result->shape[0] * sizeof(std::int64_t);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(bytes) % kLargePage;
  const std::size_t pages = size > 4 * kLargePage ? (size - lead) / kLargePage * kLargePage : 0;
  if (pages == 0 || madvise(bytes + lead, pages, MADV_DONTNEED) != 0) {
    std::memset(bytes, 0, size);
    return;
  }
  std::memset(bytes, 0, lead);
  std::memset(bytes + lead + pages, 0, size - lead - pages);
}

constexpr std::array kExterns{Extern{"untouched_zeros", "(int) -> int[count]", untouched_zeros}};

}  // namespace

std::span<const Extern> zero_externs() { return kExterns; }

}  // namespace bnm::runtime
