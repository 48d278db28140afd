#include "runtime/bag.h"

#include <algorithm>

namespace bnm::runtime {

bool BagPiece::append(Budget& budget, const void* data, std::int64_t more_rows, std::int64_t more_bytes) {
  constexpr std::int64_t kSmallest = 512;
  if (bytes + more_bytes > capacity(block)) {
    Budget::Block larger = budget.take(std::max({kSmallest, bytes + more_bytes, 2 * bytes}));
    if (!larger) return false;
    std::copy_n(block.get(), bytes, larger.get());
    block = std::move(larger);
  }
  std::copy_n(static_cast<const std::byte*>(data), more_bytes, block.get() + bytes);
  bytes += more_bytes;
  rows += more_rows;
  return true;
}

BagPiece* Bag::open_piece(std::int64_t first_turn) {
  const std::scoped_lock lock(mutex_);
  return &pieces_[first_turn];
}

std::int64_t Bag::total(std::int64_t BagPiece::* field) const {
  std::int64_t sum = 0;
  for (const auto& [turn, piece] : pieces_) sum += piece.*field;
  return sum;
}

void Bag::move_to(std::byte* joined) {
  for (auto& [turn, piece] : pieces_) {
    joined = std::copy_n(piece.block.get(), piece.bytes, joined);
    piece.block.reset();
  }
}

}  // namespace bnm::runtime
