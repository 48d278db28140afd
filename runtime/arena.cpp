#include "runtime/arena.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "runtime/abi.h"

namespace bnm::runtime {
namespace {

constexpr std::int64_t kPage = 4 * kLargeArray;
// The idle lanes of a loop's last turn point up to this far past an array. If that page of memory has never
// been written, each such access takes 150 ns, though it is masked.
constexpr std::int64_t kOverhang = 256;

std::byte* touch_beyond(std::byte* data, std::int64_t bytes) {
  if (data != nullptr) data[bytes + kOverhang - 1] = std::byte{};
  return data;
}

std::int64_t round_up(std::int64_t bytes, std::int64_t unit) { return (bytes + unit - 1) / unit * unit; }

std::int64_t machine_memory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::int64_t allowed = 0; std::ifstream(path) >> allowed) bytes = std::min(bytes, allowed);
  }
  return bytes;
}

}  // namespace

Budget::Budget() : limit_(machine_memory()) {}

void Budget::Free::operator()(std::byte* data) const {
  std::free(data);
  budget->used_ -= bytes;
}

Budget::Block Budget::take(std::int64_t bytes) {
  bytes = round_up(bytes, kAlignment);
  void* data = (used_ += bytes) <= limit_ ? std::aligned_alloc(kAlignment, bytes + kOverhang) : nullptr;
  if (data == nullptr) used_ -= bytes;
  return {static_cast<std::byte*>(data), Free{this, bytes}};
}

std::byte* Arena::allocate(std::int64_t bytes) {
  if (bytes > kLargeArray) return allocate_large(bytes);
  bytes = round_up(bytes, kAlignment);
  const std::int64_t start = position_ % kPage + bytes <= kPage ? position_ : round_up(position_, kPage);
  while (start / kPage >= std::ssize(pages_)) {
    Budget::Block page = budget_->take(kPage);
    if (!page) return nullptr;
    pages_.push_back(std::move(page));
  }
  position_ = start + bytes;
  return touch_beyond(pages_[start / kPage].get() + start % kPage, bytes);
}

std::byte* Arena::allocate_large(std::int64_t bytes) {
  const auto fits = [&](const Budget::Block& spare) {
    return capacity(spare) >= bytes && capacity(spare) <= 2 * bytes;
  };
  Budget::Block block;
  if (const auto spare = std::ranges::find_if(spares_, fits); spare != spares_.end()) {
    block = std::move(*spare);
    spares_.erase(spare);
  } else {
    spares_.clear();
    block = budget_->take(bytes);
    if (!block) return nullptr;
  }
  large_.push_back({position_, std::move(block)});
  position_ += kAlignment;  // So that a later mark lies beyond it.
  return touch_beyond(large_.back().block.get(), bytes);
}

void Arena::release(std::int64_t mark) {
  position_ = mark;
  while (!large_.empty() && large_.back().position >= mark) {
    spares_.push_back(std::move(large_.back().block));
    large_.pop_back();
  }
}

void Arena::discard(const void* data) {
  std::erase_if(large_, [&](const Large& large) { return large.block.get() == data; });
}

}  // namespace bnm::runtime
