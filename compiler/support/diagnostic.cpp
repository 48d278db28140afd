#include "compiler/support/diagnostic.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace bnm {
namespace {

constexpr int kExcerptWidth = 140;

// Edits in half steps: a change of letter case costs 1; any other change, or a swap of neighbours, costs 2.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j];
      if (i == 0 || j == 0) {
        best = 2 * (i + j);
        continue;
      }
      const std::size_t change = lower(a[i - 1]) != lower(b[j - 1]) ? 2 : std::size_t{a[i - 1] != b[j - 1]};
      best = std::min({table[i - 1][j] + 2, table[i][j - 1] + 2, table[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        best = std::min(best, table[i - 2][j - 2] + 2);
      }
    }
  }
  return table.back().back();
}

std::string excerpt(const Diagnostic& diagnostic) {
  const Span& span = diagnostic.span;
  const int hidden = span.column > kExcerptWidth ? span.column - (kExcerptWidth / 2) : 0;
  std::string line(characters(span.source->line(span.line), hidden, 2 * kExcerptWidth));
  std::ranges::replace_if(line, [](char c) { return c >= 0 && c < ' '; }, ' ');
  const int width = character_count(line);
  const std::string number = fmt::format(" {} ", span.line);
  const std::string margin(number.size(), ' ');
  std::string text = fmt::format("{}| {}\n", number, line);

  std::vector<Label> labels;
  std::ranges::copy_if(diagnostic.labels, std::back_inserter(labels), [&](const Label& label) {
    return label.span.source == span.source && label.span.line == span.line && label.span.column > hidden;
  });
  if (labels.empty()) labels.push_back({span, ""});
  for (const Label& label : labels) {
    const int indent = std::min(label.span.column - 1 - hidden, width);
    const int length = std::max(1, std::min(label.span.length, width - indent));
    text += fmt::format("{}| {}{}{}{}\n", margin, std::string(indent, ' '), std::string(length, '^'),
                        label.text.empty() ? "" : " ", label.text);
  }
  return text;
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  std::string text = fmt::format("{}[{}]: {}\n", diagnostic.severity, diagnostic.code, diagnostic.message);
  const Span& span = diagnostic.span;
  if (span.source != nullptr) {
    text += fmt::format("  --> {}:{}:{}\n", span.source->path.string(), span.line, span.column);
    text += excerpt(diagnostic);
  }
  if (!diagnostic.note.empty()) text += fmt::format("   = note: {}\n", diagnostic.note);
  if (!diagnostic.hint.empty()) text += fmt::format("   = hint: {}\n", diagnostic.hint);
  return text;
}

std::string suggest(std::string_view name, std::span<const std::string> candidates, std::string otherwise) {
  constexpr std::size_t kLongestName = 100;
  if (name.size() > kLongestName) return otherwise;
  const std::string* nearest = nullptr;
  std::size_t least = name.size() < 3 ? 2 : (2 * ((name.size() + 1) / 3)) + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > kLongestName) continue;
    if (const std::size_t distance = edit_distance(name, candidate); distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("did you mean `{}`?", *nearest) : std::move(otherwise);
}

std::string quoted_list(std::span<const std::string> names) {
  return names.empty() ? "none" : fmt::format("`{}`", fmt::join(names, "`, `"));
}

}  // namespace bnm
