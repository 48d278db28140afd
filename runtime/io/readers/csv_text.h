// Splits delimited text into rows of cells, with DuckDB.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bnm::io {

// Unquoted and trimmed. They last as long as the CsvText that gave them.
using Cells = std::vector<std::string_view>;

class CsvText {
 public:
  // Spaces separate the cells only if nothing else does and several columns are needed.
  CsvText(const std::filesystem::path& path, bool needs_columns);
  ~CsvText();

  [[nodiscard]] char delimiter() const { return delimiter_; }

  // The first rows, titles included and blank lines not, each with as many cells as it was written with.
  [[nodiscard]] const std::vector<Cells>& head() const { return head_; }

  // The chosen columns, which include the first, of a table that starts after so many rows of the head. The
  // others come back empty. A line that does not have `width` cells is a DataError.
  std::vector<Cells> columns(std::size_t rows_above, std::size_t width, std::span<const std::size_t> chosen);

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
  char delimiter_ = ',';
  std::vector<Cells> head_;
};

}  // namespace bnm::io
