// The targets of each source of one connection, packed into an array of words that compiled code owns.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "runtime/events/positions.h"

namespace bnm::runtime {

// One source's targets in ascending order, of Bytes bytes each.
template <int Bytes>
struct TargetList {
  const std::byte* data;
  std::int64_t size;

  // It may read a byte more than it keeps; the store ends in a spare word.
  std::int64_t operator[](std::int64_t k) const {
    std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t> target;
    std::memcpy(&target, data + k * Bytes, sizeof target);
    return Bytes == 3 ? target & 0xFFFFFFU : target;
  }
};

// A view of the words: a header, where each source's synapses begin and end, and then whichever is smaller of
// - lists of targets, of 2, 3 or 4 bytes each;
// - a bit for each pair, as [tile of 512 targets][source], so that one tile's counts fit in registers.
class SynapseStore {
 public:
  struct Size {
    std::int64_t sources;
    std::int64_t targets;  // At most 2^32.
    std::int64_t synapses;
    bool has_repeats;  // Whether some pair has several synapses, which a bit cannot say.
  };

  static std::int64_t words_for(const Size& size);
  // Lays out a store with no synapses yet, and room for starts[i + 1] - starts[i] from source i.
  // Only lists that are filled by columns need the starts; any other store finds its own.
  static SynapseStore create(std::int64_t* words, const Size& size, std::span<const std::int64_t> starts);
  explicit SynapseStore(std::int64_t* words) : words_(words) {}

  // A store is filled by whole rows or by whole columns, in ascending order. Neither need be sorted.
  // Synapses beyond those that there is room for give wrong targets, but write nothing outside the store.
  void add_row(std::int64_t source, std::span<const std::int64_t> targets);
  void add_column(std::int64_t target, std::span<const std::int64_t> sources);
  // After the last row or column.
  void finish();

  // Where each source's synapses begin, and last where they all end.
  void read_starts(std::span<std::int64_t> all) const;

  // The targets of the sources first..last, end to end. There is room for exactly those.
  void read_targets(std::int64_t first, std::int64_t last, std::span<std::int64_t> targets) const;

  [[nodiscard]] Size size() const { return {words_[0], words_[1], words_[2], words_[3] != 0}; }
  [[nodiscard]] std::int64_t fan_out(std::int64_t source) const {
    return starts()[source + 1] - starts()[source];
  }
  [[nodiscard]] bool is_bit_matrix() const { return target_bytes() == 0; }

  [[nodiscard]] BitRow bit_row(std::int64_t source) const {
    return {reinterpret_cast<const std::uint64_t*>(payload()) + source * BitRow::kPieceWords, tiles(size()),
            size().sources * BitRow::kPieceWords};
  }

  template <int Bytes>
  [[nodiscard]] TargetList<Bytes> list(std::int64_t source) const {
    return {payload() + starts()[source] * Bytes, fan_out(source)};
  }

  // Calls use(std::integral_constant<int, Bytes>()) with the width of the lists.
  template <class Use>
  void with_width(const Use& use) const {
    if (target_bytes() == 2) return use(std::integral_constant<int, 2>());
    if (target_bytes() == 3) return use(std::integral_constant<int, 3>());
    use(std::integral_constant<int, 4>());
  }

 private:
  static constexpr std::int64_t kHeaderWords = 5;

  static std::int64_t tiles(const Size& size) {
    return (size.targets + BitRow::kPieceBits - 1) / BitRow::kPieceBits;
  }
  // The payload begins on a cache line.
  static std::int64_t words_before_payload(std::int64_t sources) {
    return (kHeaderWords + 2 * sources + BitRow::kPieceWords) / BitRow::kPieceWords * BitRow::kPieceWords;
  }
  static std::int64_t choose_target_bytes(const Size& size);

  [[nodiscard]] std::int64_t target_bytes() const { return words_[4]; }  // 0 for a bit matrix.
  [[nodiscard]] std::int64_t* starts() const { return words_ + kHeaderWords; }
  // While columns are added: where the next synapse of each source goes.
  [[nodiscard]] std::int64_t* ends() const { return starts() + size().sources + 1; }
  [[nodiscard]] std::byte* payload() const {
    return reinterpret_cast<std::byte*>(words_ + words_before_payload(size().sources));
  }
  // The word of source 0 that holds this target's bit.
  [[nodiscard]] std::uint64_t* bit_column(std::int64_t target) const;

  std::int64_t* words_;
};

}  // namespace bnm::runtime
