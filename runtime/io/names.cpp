#include "runtime/io/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/io/cell_text.h"

namespace bnm::io {
namespace {

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// `trials_id` is the end of `intervals.trials.id`.
bool is_end_of(std::string_view name, std::string_view wanted) {
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    if (normalise_name(name.substr(dot + 1)) == normalise_name(wanted)) return true;
  }
  return false;
}

// From the strictest match to the loosest.
constexpr std::array<bool (*)(std::string_view, std::string_view), 5> kMatches{
    [](std::string_view name, std::string_view wanted) { return name == wanted; },
    [](std::string_view name, std::string_view wanted) {
      return normalise_name(name) == normalise_name(wanted);
    },
    is_heading_of,
    [](std::string_view name, std::string_view wanted) { return last_part(name) == wanted; },
    is_end_of,
};

std::string list_names(std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 20;
  std::vector<std::string> listed;
  for (const std::string& name : names.first(std::min(names.size(), kMostListed)))
    listed.push_back(quote(name));
  if (names.size() > kMostListed) listed.push_back(fmt::format("and {} more", names.size() - kMostListed));
  return fmt::format("{}", fmt::join(listed, ", "));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t substitution = diagonal + (letter != to[i - 1]);
      diagonal = std::exchange(row[i], std::min({substitution, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string normalise_name(std::string_view name) {
  std::string result;
  bool after_gap = false;
  for (const unsigned char byte : lower_case(composed(name))) {
    const bool in_word = byte >= 0x80 || (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9');
    if (in_word && after_gap && !result.empty()) result += '_';
    if (in_word) result += static_cast<char>(byte);
    after_gap = !in_word;
  }
  return result;
}

std::string_view bracketed_end(std::string_view name) {
  const std::size_t opening = name.find_first_of("([");
  if (opening == std::string_view::npos || !(name.ends_with(')') || name.ends_with(']'))) return {};
  return name.substr(opening + 1, name.size() - opening - 2);
}

bool is_heading_of(std::string_view name, std::string_view wanted) {
  const std::string key = normalise_name(wanted);
  return normalise_name(name) == key ||
         (!bracketed_end(name).empty() && normalise_name(name.substr(0, name.find_first_of("(["))) == key);
}

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted) {
  for (const auto is_match : kMatches) {
    std::vector<std::string> matches;
    std::size_t index = 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!is_match(names[i], wanted)) continue;
      matches.push_back(names[i]);
      index = i;
    }
    if (matches.size() == 1) return index;
    if (matches.size() > 1) {
      throw DataError(fmt::format("{} could be any of {}", quote(wanted), list_names(matches)),
                      "spell the name in full, with `_` for `.`, or rename one of them in the file");
    }
  }
  return std::nullopt;
}

DataError unknown_name_error(std::span<const std::string> names, std::string_view wanted) {
  const std::string message = fmt::format("there is no column or variable named {}", quote(wanted));
  if (names.empty()) {
    return {message,
            "the file holds no names: add them, or read it as one array, as in `data x: real[M, N]`"};
  }
  const std::string key = normalise_name(wanted);
  const auto distance = [&](const std::string& name) {
    return std::min(edit_distance(normalise_name(name), key),
                    edit_distance(normalise_name(last_part(name)), key));
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  const bool is_near = distance(nearest) <= std::max<std::size_t>(1, key.size() / 3);
  const std::string opening =
      is_near ? fmt::format("did you mean {}? The", quote(normalise_name(nearest))) : "the";
  return {message, fmt::format("{} file has {}", opening, list_names(names))};
}

}  // namespace bnm::io
