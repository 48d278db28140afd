#include "compiler/driver/manual_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "compiler/support/diagnostic.h"

namespace bnm::driver {
namespace {

std::string joined(const std::vector<std::string>& lines) { return fmt::to_string(fmt::join(lines, " ")); }

// Folded at spaces to the width of the stdlib's own lines, with `margin` before each line but the first.
std::string folded(std::string_view text, std::string_view margin) {
  constexpr std::size_t kWidth = 120;
  std::string lines;
  while (text.size() > kWidth) {
    const std::size_t cut = text.rfind(' ', kWidth - margin.size());
    if (cut == std::string_view::npos) break;
    lines += fmt::format("{}\n{}", text.substr(0, cut), margin);
    text.remove_prefix(cut + 1);
  }
  return fmt::format("{}{}\n", lines, text);
}

std::string show(const ManualEntry& entry) {
  std::string text = folded(entry.signature, "    ");
  for (const std::string& line : entry.comment) text += "  " + folded(line, "  ");
  if (!entry.members.empty()) text += fmt::format("\n  {}\n", fmt::join(entry.members, "\n  "));
  return text;
}

std::string show(const Topic& topic) {
  std::string text = folded(fmt::format("Topic {}: {}", topic.name, joined(topic.comment)), "");
  for (const ManualEntry& entry : topic.entries) text += "\n" + show(entry);
  return text;
}

std::string list_topics(std::span<const Topic> manual) {
  std::string text = "`bnmc doc NAME` shows one of these names, or a whole topic.\n\n";
  for (const Topic& topic : manual) {
    const auto names = std::views::transform(topic.entries, &ManualEntry::name);
    text += folded(fmt::format("{}: {}", topic.name, fmt::join(names, " ")), "    ");
  }
  return text;
}

bool mentions(std::string_view text, std::string_view word) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  return !std::ranges::search(text, word, {}, lower, lower).empty();
}

Diagnostic unknown(std::span<const Topic> manual, const std::string& name) {
  constexpr std::size_t kMostOffered = 12;
  std::vector<std::string> names;
  std::vector<std::string> related;
  std::vector<std::string> by_comment;
  for (const Topic& topic : manual) {
    for (const ManualEntry& entry : topic.entries) {
      names.push_back(entry.name);
      if (mentions(entry.name, name)) {
        related.push_back(entry.name);
      } else if (mentions(joined(entry.comment), name)) {
        by_comment.push_back(entry.name);
      }
    }
  }
  for (const Topic& topic : manual) names.push_back(topic.name);
  // A name that contains the word is a better guess than one that is spelled like it.
  const std::string otherwise = "`bnmc doc` lists all names";
  const auto is_same = [&](const std::string& other) { return other.size() == name.size(); };
  const bool is_part = !related.empty() && std::ranges::none_of(related, is_same);
  related.insert(related.end(), by_comment.begin(), by_comment.end());
  related.resize(std::min(related.size(), kMostOffered));
  return {.code = "unknown-name",
          .message = fmt::format("the standard library has no `{}`", name),
          .hint = is_part ? otherwise : suggest(name, names, otherwise),
          .note = related.empty() ? "" : "these mention it: " + quoted_list(related)};
}

// A comment is plain text, but for what stands between backticks.
std::string escaped(const std::vector<std::string>& comment) {
  std::string text;
  bool in_code = false;
  for (const char c : joined(comment)) {
    in_code = in_code != (c == '`');
    if (!in_code && std::string_view("\\*_<[~$").find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return text;
}

}  // namespace

std::string look_up(std::span<const Topic> manual, const std::string& name) {
  if (name.empty()) return list_topics(manual);
  std::vector<std::string> found;
  for (const Topic& topic : manual) {
    const auto entry = std::ranges::find(topic.entries, name, &ManualEntry::name);
    if (entry == topic.entries.end() || topic.name == name) continue;
    const std::string place = topic.path.empty() ? "built into the compiler" : topic.path.string();
    found.push_back(fmt::format("{}\nTopic {}, {}\n", show(*entry), topic.name, place));
  }
  if (const auto topic = std::ranges::find(manual, name, &Topic::name); topic != manual.end())
    found.push_back(show(*topic));
  if (found.empty()) throw CompileError(unknown(manual, name));
  return fmt::to_string(fmt::join(found, "\n"));
}

std::string to_markdown(std::span<const Topic> manual) {
  std::string page =
      "# Reference of the standard library\n\n"
      "`bnmc doc --markdown` writes this page from the comments in `stdlib/`, and `bnmc doc NAME` shows one "
      "entry.\nThe [primitives](primitives.md) have their own page.\n";
  for (const Topic& topic : manual) {
    if (topic.path.empty()) continue;
    page += fmt::format("\n## [{0}](../stdlib/{0}.bnm)\n\n{1}\n\n", topic.name, escaped(topic.comment));
    for (const ManualEntry& entry : topic.entries) {
      const std::string_view signature = entry.signature;
      page += fmt::format("- `{}`: {}\n", signature.substr(signature.starts_with("fn ") ? 3 : 0),
                          escaped(entry.comment));
    }
  }
  return page;
}

}  // namespace bnm::driver
