#include "compiler/support/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"

namespace bnm {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t skip_characters(std::string_view text, std::size_t position, int count) {
  for (; count > 0 && position < text.size(); --count) {
    do {
      ++position;
    } while (position < text.size() && !starts_character(text[position]));
  }
  return position;
}

}  // namespace

std::string_view characters(std::string_view text, int first, int count) {
  const std::size_t begin = skip_characters(text, 0, first);
  return text.substr(begin, skip_characters(text, begin, count) - begin);
}

int character_count(std::string_view text) {
  return static_cast<int>(std::ranges::count_if(text, starts_character));
}

std::string_view Source::line(int number) const {
  std::string_view rest = text;
  for (; number > 1; --number) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::string Span::text() const { return std::string(characters(source->line(line), column - 1, length)); }

Source read_source(const std::filesystem::path& path, Span named_at) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);  // Opening a pipe could wait for ever.
  if (error || !file) {
    throw CompileError(
        "file", named_at,
        fmt::format("cannot read `{}`: {}", path.string(), error ? error.message() : "permission denied"),
        "check the path; an import is relative to the file that names it");
  }
  if (size > limits::kSourceBytes) {
    throw CompileError("limit", named_at,
                       fmt::format("`{}` is larger than {} MB", path.string(), limits::kSourceBytes >> 20U),
                       "keep large tables in a file that a `data` line reads");
  }
  Source source{.path = path, .text = std::string(size, '\0')};
  file.read(source.text.data(), static_cast<std::streamsize>(size));
  return source;
}

}  // namespace bnm
