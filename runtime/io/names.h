// Matches the name of a field in a program with a column or variable in a file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/data.h"

namespace bnm::io {

// Lower case, with one underscore for each inner run of spaces and punctuation: "RT (ms)" gives "rt_ms".
std::string normalise_name(std::string_view name);

// What the brackets at the end of a name hold: "ms" of "RT (ms)" or "RT [ms]".
std::string_view bracketed_end(std::string_view name);

// Whether they are the same once normalised, with or without the brackets at the end of `name`.
bool is_heading_of(std::string_view name, std::string_view wanted);

// The exact name, else the same normalised name, else a heading of it, else the end of a dotted name. Throws
// DataError on a tie.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted);

// Suggests the nearest name, and lists them.
DataError unknown_name_error(std::span<const std::string> names, std::string_view wanted);

}  // namespace bnm::io
