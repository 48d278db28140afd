// The files of a program, and what each name at their top level stands for.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "compiler/syntax/ast.h"

namespace bnm::elaborate {

struct File;

struct Global {
  const File* file;
  const ast::Statement* statement;  // Of a size that a `data` line binds, that line.
};

struct File {
  Source source;
  ast::Statements statements;
  std::map<std::string, const ast::Statement*, std::less<>> names;
  std::vector<const File*> imports;  // Direct and indirect, the one that takes precedence first.
};

class Library {
 public:
  explicit Library(const std::filesystem::path& stdlib_folder);

  // Parses a user's file and those that it imports.
  const File& load(const std::filesystem::path& path, Span named_at = {});
  // Likewise for a program that is in memory. Its paths are relative to the folder of its own.
  const File& load(Source source);
  // Parses text that stands in no file, such as the value of a `--set`.
  const File& load_text(const std::string& title, std::string text);

  // In the file or its imports.
  [[nodiscard]] static std::optional<Global> find_own(const File& file, std::string_view name);
  // Parses the stdlib file that has the name, if that is not yet done.
  std::optional<Global> find_standard(std::string_view name, bool sees_hidden);
  [[nodiscard]] std::vector<std::string> visible_names(const File& file) const;
  // The user's files that have been read.
  [[nodiscard]] std::vector<std::filesystem::path> paths() const;
  // Those of the stdlib, then the others in the order in which they were loaded.
  [[nodiscard]] const std::deque<File>& files() const { return files_; }

 private:
  File& add(Source source);

  std::deque<File> files_;
  std::map<std::filesystem::path, const File*> loaded_;  // Null while its imports are being loaded.
  std::unordered_multimap<std::string_view, File*> standard_;
  int import_depth_ = 0;
};

}  // namespace bnm::elaborate
