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

// The exact name, else the same normalised name, else the end of a dotted name. Throws DataError on a tie.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted);

// Suggests the nearest name, and lists them.
DataError unknown_name_error(std::span<const std::string> names, std::string_view wanted);

}  // namespace bnm::io
