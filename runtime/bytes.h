// Writes plain values to a string, and reads them back from its front, in this machine's byte order.
#pragma once

#include <string>
#include <string_view>

namespace bnm::runtime {

template <class Plain>
void put(std::string& bytes, const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void put_text(std::string& bytes, std::string_view text) {
  put(bytes, text.size());
  bytes += text;
}

// Throws if there are too few.
inline std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes = bytes.substr(count);
  return taken;
}

template <class Plain>
Plain take(std::string_view& bytes) {
  Plain value{};
  take_bytes(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

inline std::string_view take_text(std::string_view& bytes) {
  return take_bytes(bytes, take<std::size_t>(bytes));
}

}  // namespace bnm::runtime
