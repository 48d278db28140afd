#include "compiler/driver/manual.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "compiler/elaborate/stdlib_index.h"
#include "compiler/support/source.h"

namespace bnm::driver {
namespace {

constexpr std::string_view kPrimitivesPage =
#include "primitives_page.inc"
    ;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(" \r") + 1);
}

using Lines = std::span<const std::string_view>;

std::vector<std::string> comment_at_start(Lines lines) {
  std::vector<std::string> comment;
  for (const std::string_view line : lines) {
    if (!line.starts_with('#')) break;
    comment.emplace_back(line.substr(line.starts_with("# ") ? 2 : 1));
  }
  return comment;
}

std::vector<std::string> comment_above(Lines lines, std::size_t line) {
  while (line > 0 && lines[line - 1].starts_with('#')) --line;
  return comment_at_start(lines.subspan(line));
}

// A declaration up to its body, on one line.
std::string heading(Lines lines) {
  std::string text;
  int depth = 0;
  for (const std::string_view line : lines) {
    bool in_string = false;
    for (const char c : trimmed(line)) {
      in_string = in_string != (c == '"');
      if (!in_string) {
        if (c == '#') break;
        if (depth == 0 && (c == '=' || c == '{' || c == '~')) return std::string(trimmed(text));
        depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
      }
      text += c;
    }
    if (depth == 0) break;
    text.resize(trimmed(text).size());
    if (text.ends_with(',')) text += ' ';
  }
  return std::string(trimmed(text));
}

// A mark is a definition, whose arguments are those of its lambda after the first.
std::string mark_arguments(std::string_view line) {
  constexpr std::string_view kFirst = "(written, ";
  const std::size_t start = line.find(kFirst);
  if (start == std::string_view::npos) return "(options...)";
  line.remove_prefix(start + kFirst.size());
  return fmt::format("({}, options...)", line.substr(0, line.find(") =>")));
}

ManualEntry read_entry(std::string_view name, Lines lines, std::size_t line) {
  ManualEntry entry{std::string(name), heading(lines.subspan(line)), comment_above(lines, line)};
  if (lines[line].find("= mark_function(") != std::string_view::npos)
    entry.signature += mark_arguments(lines[line]);
  if (entry.signature.starts_with("fn ") || entry.signature.starts_with(name)) return entry;
  for (++line; line < lines.size() && (lines[line].empty() || lines[line].starts_with(' ')); ++line) {
    for (const std::string_view opening : {"  state ", "  input ", "  fn "}) {
      if (lines[line].starts_with(opening) && !lines[line].substr(opening.size()).starts_with('_'))
        entry.members.push_back(heading(lines.subspan(line)));
    }
  }
  return entry;
}

Topic read_topic(const std::filesystem::path& path) {
  const Source source = read_source(path, {});
  const std::vector<std::string_view> lines = split(source.text, '\n');
  Topic topic{path.stem().string(), path, comment_at_start(lines)};
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const std::string_view name = elaborate::declared_name(lines[line]);
    if (!name.empty() && !name.starts_with('_')) topic.entries.push_back(read_entry(name, lines, line));
  }
  return topic;
}

// The page's first table has rows of the form | `f(x)`, `g(x)` | meaning |.
Topic read_primitives() {
  Topic topic{.name = "primitives", .comment = {"The functions that are built into the compiler."}};
  for (const std::string_view row : split(kPrimitivesPage.substr(0, kPrimitivesPage.find("\n## ")), '\n')) {
    if (!row.starts_with("| `")) continue;
    const std::size_t middle = row.find('|', 1);
    const std::string meaning(trimmed(row.substr(middle + 1, row.rfind('|') - middle - 1)));
    const std::vector<std::string_view> parts = split(row.substr(0, middle), '`');
    for (std::size_t k = 1; k < parts.size(); k += 2) {
      const std::string signature(parts[k]);
      topic.entries.push_back({signature.substr(0, signature.find('(')), signature, {meaning}});
    }
  }
  return topic;
}

}  // namespace

std::vector<Topic> read_manual(const std::filesystem::path& stdlib_folder) {
  std::vector<Topic> topics;
  for (const std::filesystem::path& path : elaborate::stdlib_files(stdlib_folder)) {
    Topic topic = read_topic(path);
    if (!topic.entries.empty()) topics.push_back(std::move(topic));
  }
  topics.push_back(read_primitives());
  return topics;
}

}  // namespace bnm::driver
