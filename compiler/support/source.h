// Source files and places in them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace bnm {

struct Source {
  std::filesystem::path path;  // As the user would type it.
  std::string text;
  bool is_stdlib = false;

  // Counting from 1, without its line ending.
  [[nodiscard]] std::string_view line(int number) const;
};

// Columns and lengths count characters. A span that runs past its first line is cut there when shown.
struct Span {
  const Source* source = nullptr;
  int line = 0;
  int column = 0;
  int length = 0;

  [[nodiscard]] bool in_user_code() const { return source != nullptr && !source->is_stdlib; }
  [[nodiscard]] std::string text() const;
};

// Throws a CompileError at `named_at` if the file cannot be read.
Source read_source(const std::filesystem::path& path, Span named_at);

// The characters from `first` (counting from 0) of UTF-8 text, at most `count` of them.
std::string_view characters(std::string_view text, int first, int count);
int character_count(std::string_view text);

}  // namespace bnm
