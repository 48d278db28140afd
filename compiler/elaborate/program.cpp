#include "compiler/elaborate/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "runtime/io/cell_text.h"

namespace bnm::elaborate {

// Two spellings of one accent are one string, which keeps the first, as it may be a path.
std::int64_t Program::intern(const std::string& text) {
  const auto [entry, is_new] = string_numbers.try_emplace(io::composed(text), std::ssize(strings));
  if (is_new) strings.push_back(text);
  return entry->second;
}

void Program::rank_strings() {
  if (!ranks_slot) return;
  std::vector<std::int64_t> order(strings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t k) { return std::string_view(strings[k]); });
  std::vector<std::int64_t> ranks(order.size());
  for (std::int64_t k = 0; k < std::ssize(order); ++k) ranks[order[k]] = k;
  inputs[*ranks_slot] = std::vector<std::int64_t>{std::ssize(order)};
  inputs[*ranks_slot + 1] = std::move(ranks);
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
