#include "compiler/elaborate/program.h"

#include <fmt/format.h>

#include <numeric>

namespace bnm::elaborate {

std::int64_t Program::intern(const std::string& text) {
  const auto [entry, is_new] = string_numbers.emplace(text, std::ssize(strings));
  if (is_new) strings.push_back(text);
  return entry->second;
}

std::optional<std::string> Program::explain_missing(ir::Scalar scalar, std::int64_t bits) const {
  const std::optional<Missing> missing = Missing::decode(scalar, bits);
  if (!missing || missing->origin >= std::ssize(origins)) return std::nullopt;
  const Origin& origin = origins[missing->origin];
  if (origin.file.empty()) return origin.text;
  std::string place = "the value";
  if (!origin.shape.empty()) {
    const std::int64_t width =
        std::reduce(origin.shape.begin() + 1, origin.shape.end(), std::int64_t{1}, std::multiplies{});
    place = fmt::format("row {}", (missing->position / width) + 1);
    if (origin.shape.size() > 1) place += fmt::format(", column {}", (missing->position % width) + 1);
  }
  return fmt::format("{}: {}{} is missing", origin.file, place,
                     origin.text.empty() ? "" : fmt::format(" of `{}`", origin.text));
}

}  // namespace bnm::elaborate
