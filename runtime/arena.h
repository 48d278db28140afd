// Storage for arrays, freed in the reverse order of its allocation.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace bnm::runtime {

// The memory that a run may hold. The system would grant more, and end the process once it was touched.
class Budget {
 public:
  Budget();

  [[nodiscard]] std::int64_t limit() const { return limit_; }

  struct Free {
    Budget* budget;
    std::int64_t bytes;
    void operator()(std::byte* data) const;
  };
  using Block = std::unique_ptr<std::byte, Free>;

  // Aligned to kAlignment. Null if there is no room.
  Block take(std::int64_t bytes);

 private:
  std::int64_t limit_;
  std::atomic<std::int64_t> used_ = 0;
};

inline std::int64_t capacity(const Budget::Block& block) { return block ? block.get_deleter().bytes : 0; }

// Belongs to one thread.
class Arena {
 public:
  explicit Arena(Budget& budget) : budget_(&budget) {}

  // Null if there is no room.
  std::byte* allocate(std::int64_t bytes);
  [[nodiscard]] std::int64_t mark() const { return position_; }
  void release(std::int64_t mark);
  void discard(const void* data);

 private:
  struct Large {
    std::int64_t position;
    Budget::Block block;
  };

  std::byte* allocate_large(std::int64_t bytes);

  Budget* budget_;
  std::int64_t position_ = 0;  // In the pages laid end to end.
  std::vector<Budget::Block> pages_;
  std::vector<Large> large_;
  std::vector<Budget::Block> spares_;  // Released, and likely to be wanted by the next turn of a loop.
};

}  // namespace bnm::runtime
