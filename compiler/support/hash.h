// Hashes that are the same on every platform, since random streams are keyed by them.
#pragma once

#include <cstdint>
#include <string_view>

namespace bnm {

// SplitMix64 (Steele, Lea and Flood 2014): output number `counter` of the stream that `key` starts.
namespace splitmix {
inline constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
inline constexpr std::uint64_t kFirst = 0xBF58476D1CE4E5B9;
inline constexpr std::uint64_t kSecond = 0x94D049BB133111EB;
}  // namespace splitmix

constexpr std::uint64_t mix(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + (counter * splitmix::kStep);
  bits = (bits ^ (bits >> 30U)) * splitmix::kFirst;
  bits = (bits ^ (bits >> 27U)) * splitmix::kSecond;
  return bits ^ (bits >> 31U);
}

constexpr std::uint64_t hash_text(std::uint64_t key, std::string_view text) {
  for (const char byte : text) key = mix(key, static_cast<unsigned char>(byte));
  return mix(key, 1);
}

}  // namespace bnm
