// Splits delimited text into rows of cells, with DuckDB.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace bnm::io {

// Every row of a file, titles and header included, each with as many cells as it was written with.
class CsvGrid {
 public:
  explicit CsvGrid(const std::filesystem::path& path);

  char delimiter() const { return delimiter_; }
  std::size_t row_count() const { return row_starts_.size() - 1; }
  std::size_t width(std::size_t row) const { return row_starts_[row + 1] - row_starts_[row]; }

  // Unquoted and trimmed.
  std::string_view cell(std::size_t row, std::size_t column) const {
    const std::size_t index = row_starts_[row] + column;
    return std::string_view(text_).substr(cell_starts_[index], cell_starts_[index + 1] - cell_starts_[index]);
  }

 private:
  char delimiter_ = ',';
  std::string text_;
  std::vector<std::size_t> cell_starts_{0};  // Into text_.
  std::vector<std::size_t> row_starts_{0};   // Into cell_starts_.
};

}  // namespace bnm::io
