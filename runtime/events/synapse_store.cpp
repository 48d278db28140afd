#include "runtime/events/synapse_store.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace bnm::runtime {
namespace {

using std::int64_t;
using std::uint64_t;

static_assert(std::endian::native == std::endian::little, "a target is stored as its first bytes");

uint64_t bit_of(int64_t target) { return uint64_t{1} << (target & 63); }

}  // namespace

int64_t SynapseStore::choose_target_bytes(const Size& size) {
  const int64_t bytes = size.targets <= 1 << 16 ? 2 : size.targets <= 1 << 24 ? 3 : 4;
  const double matrix_bytes = static_cast<double>(size.sources) * static_cast<double>(tiles(size) * 64);
  return !size.has_repeats && matrix_bytes < static_cast<double>(bytes * size.synapses) ? 0 : bytes;
}

int64_t SynapseStore::words_for(const Size& size) {
  const int64_t bytes = choose_target_bytes(size);
  return words_before_payload(size.sources) +
         (bytes == 0 ? size.sources * tiles(size) * BitRow::kPieceWords : bytes * size.synapses / 8 + 2);
}

SynapseStore SynapseStore::create(int64_t* words, const Size& size, std::span<const int64_t> starts) {
  std::fill_n(words, words_for(size), 0);
  const std::array<int64_t, kHeaderWords> header{size.sources, size.targets, size.synapses,
                                                 size.has_repeats ? 1 : 0, choose_target_bytes(size)};
  std::ranges::copy(header, words);
  const SynapseStore store(words);
  std::ranges::copy(starts, store.starts());
  std::ranges::copy(starts.first(size.sources), store.ends());
  return store;
}

uint64_t* SynapseStore::bit_column(int64_t target) const {
  return reinterpret_cast<uint64_t*>(payload()) +
         target / BitRow::kPieceBits * size().sources * BitRow::kPieceWords +
         target / 64 % BitRow::kPieceWords;
}

void SynapseStore::add_row(int64_t source, std::span<const int64_t> targets) {
  if (is_bit_matrix()) {
    for (const int64_t target : targets) bit_column(target)[source * BitRow::kPieceWords] |= bit_of(target);
    return;
  }
  std::vector<std::uint32_t> sorted(targets.begin(), targets.end());
  if (!std::ranges::is_sorted(sorted)) hwy::VQSort(sorted.data(), sorted.size(), hwy::SortAscending());
  starts()[source + 1] = std::min(starts()[source] + std::ssize(sorted), size().synapses);
  sorted.resize(fan_out(source));
  with_width([&](auto bytes) {
    std::byte* list = payload() + starts()[source] * bytes;
    for (std::size_t k = 0; k < sorted.size(); ++k) std::memcpy(list + k * bytes, &sorted[k], bytes);
  });
}

void SynapseStore::add_column(int64_t target, std::span<const int64_t> sources) {
  if (is_bit_matrix()) {
    uint64_t* column = bit_column(target);
    for (const int64_t source : sources) column[source * BitRow::kPieceWords] |= bit_of(target);
    return;
  }
  with_width([&, lists = payload(), next = ends(), last = size().synapses](auto bytes) {
    // Each source writes to a cache line of its own.
    constexpr std::size_t kAhead = 24;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (k + 2 * kAhead < sources.size()) __builtin_prefetch(next + sources[k + 2 * kAhead]);
      if (k + kAhead < sources.size()) __builtin_prefetch(lists + next[sources[k + kAhead]] * bytes);
      std::memcpy(lists + std::min(next[sources[k]]++, last) * bytes, &target, bytes);
    }
  });
}

void SynapseStore::finish() {
  if (!is_bit_matrix()) return;
  for (int64_t source = 0; source < size().sources; ++source)
    starts()[source + 1] = starts()[source] + count_bits(bit_row(source));
}

void SynapseStore::read_starts(std::span<int64_t> all) const {
  std::copy_n(starts(), all.size(), all.begin());
}

void SynapseStore::read_targets(int64_t first, int64_t last, std::span<int64_t> targets) const {
  if (is_bit_matrix()) {
    for (int64_t source = first; source < last; ++source)
      find_bits(bit_row(source), targets.subspan(starts()[source] - starts()[first], fan_out(source)));
    return;
  }
  with_width([&](auto bytes) {
    const TargetList<bytes> all{payload() + starts()[first] * bytes, std::ssize(targets)};
    for (int64_t k = 0; k < all.size; ++k) targets[k] = all[k];
  });
}

}  // namespace bnm::runtime
