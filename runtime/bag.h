// Gathers arrays whose total length is not known until a loop has run.
#pragma once

#include <map>
#include <mutex>

#include "runtime/arena.h"

namespace bnm::runtime {

// Filled by one thread. Aligned so that two pieces never share a cache line.
struct alignas(64) BagPiece {
  Budget::Block block;
  std::int64_t bytes = 0;
  std::int64_t rows = 0;

  // False if there is no room.
  bool append(Budget& budget, const void* data, std::int64_t more_rows, std::int64_t more_bytes);
};

class Bag {
 public:
  BagPiece* open_piece(std::int64_t first_turn);
  [[nodiscard]] std::int64_t total(std::int64_t BagPiece::* field) const;
  void move_to(std::byte* joined);

 private:
  std::mutex mutex_;
  std::map<std::int64_t, BagPiece> pieces_;
};

}  // namespace bnm::runtime
