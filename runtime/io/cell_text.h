// The meaning of a cell that a file holds as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bnm::io {

inline constexpr std::string_view kByteOrderMark = "\ufeff";

// Without the spaces around it, non-breaking ones included.
std::string_view trim(std::string_view text);

// Changes ASCII letters only.
std::string lower_case(std::string_view text);

// In Unicode's composed form, NFC, so that an accent compares equal however it was typed.
std::string composed(std::string_view text);

// Empty, NA, N/A, #N/A or NaN.
bool is_missing(std::string_view text);

// `true` and `false` are 1 and 0. With a decimal comma, a point is refused: it may group thousands.
std::optional<double> parse_real(std::string_view text, bool decimal_comma);

// Plain digits only, which keeps integers exact where a double would round them.
std::optional<std::int64_t> parse_integer(std::string_view text);

// In backticks, shortened and on one line, for a message.
std::string quote(std::string_view text);

// Throws std::runtime_error unless the code units are valid Unicode.
std::string to_utf8(std::u16string_view text);
std::string to_utf8(std::u32string_view text);

}  // namespace bnm::io
