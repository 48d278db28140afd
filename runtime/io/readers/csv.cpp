// Finds the table in a CSV or TSV file: its header, its rows and its decimal mark.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/io/cell_text.h"
#include "runtime/io/data_file.h"
#include "runtime/io/names.h"
#include "runtime/io/readers/csv_grid.h"

namespace bnm::io {
namespace {

constexpr std::size_t kMostRowsAboveHeader = 100;

bool is_number(std::string_view cell) { return parse_real(cell, false) || parse_real(cell, true); }
bool is_word(std::string_view cell) { return !is_missing(cell) && !is_number(cell); }

class CsvFile final : public DataFile {
 public:
  explicit CsvFile(const DataRequest& request) : grid_(request.path), end_(grid_.row_count()) {
    std::size_t first = 0;
    while (end_ > 0 && filled_width(end_ - 1) == 0) --end_;
    if (end_ == 0) throw DataError("the file has no rows", "save the data again");
    while (filled_width(first) == 0) ++first;

    std::optional<std::size_t> header = find_row_naming(request.fields, first);
    if (!header) {
      first = skip_titles(first);
      if (looks_like_header(first)) header = first;
    }
    if (header) {
      for (const std::string_view name : cells(*header)) names_.emplace_back(name);
    }
    collect_rows(header ? *header + 1 : first);
    check_widths(header.value_or(first));
    decimal_comma_ = grid_.delimiter() == ';' && std::ranges::any_of(rows_, [this](std::size_t row) {
                       return std::ranges::any_of(cells(row), [](std::string_view cell) {
                         return cell.find(',') != std::string_view::npos && parse_real(cell, true);
                       });
                     });
  }

  RawArray read(std::size_t column) override {
    RawArray array = read_columns(column, column + 1);
    array.shape.pop_back();
    return array;
  }

  std::optional<RawArray> read_unnamed(const FieldRequest& field) override {
    if (names_.empty()) return read_columns(0, width_);
    // In a file of labels, nothing but its name tells a header from a first row.
    if (field.element == Element::String) throw unknown_name_error(names_, field.name);
    // pandas and R write row labels as a first column without a name.
    const std::size_t first = names_[0].empty() ? 1 : 0;
    if (field.rank < 2 && width_ - first > 1 && rows_.size() > 1) return std::nullopt;
    return read_columns(first, width_);
  }

 private:
  std::vector<std::string_view> cells(std::size_t row) const {
    std::vector<std::string_view> result(grid_.width(row));
    for (std::size_t column = 0; column < result.size(); ++column) result[column] = grid_.cell(row, column);
    return result;
  }

  // Judged by the last row, as the first may be a title.
  std::size_t table_width() const { return grid_.width(end_ - 1); }

  // Up to the last cell that is not empty.
  std::size_t filled_width(std::size_t row) const {
    std::size_t width = grid_.width(row);
    while (width > 0 && grid_.cell(row, width - 1).empty()) --width;
    return width;
  }

  bool looks_like_header(std::size_t row) const {
    const auto names = cells(row);
    return std::ranges::any_of(names, is_word) && std::ranges::none_of(names, is_number);
  }

  std::optional<std::size_t> find_row_naming(const std::vector<FieldRequest>& fields,
                                             std::size_t first) const {
    for (std::size_t row = first; row < std::min(end_, first + kMostRowsAboveHeader); ++row) {
      if (filled_width(row) < 2 && table_width() > 1) continue;  // A title, whatever it says.
      std::vector<std::string> names;
      for (const std::string_view name : cells(row)) names.push_back(normalise_name(name));
      const auto is_named = [&](const FieldRequest& field) {
        return std::ranges::count(names, normalise_name(field.name)) > 0;
      };
      if (std::ranges::all_of(fields, is_named)) return row;
    }
    return std::nullopt;
  }

  // A title is words alone that do not span the table. A row with a number in it is never taken for one.
  std::size_t skip_titles(std::size_t row) const {
    const auto is_title = [&] {
      if (filled_width(row) == 0) return true;
      const bool is_one_cell = filled_width(row) == 1 && table_width() > 1;
      const bool precedes_header = grid_.width(row) != table_width() && looks_like_header(row + 1);
      return looks_like_header(row) && (is_one_cell || precedes_header);
    };
    while (row + 1 < end_ && is_title()) ++row;
    return row;
  }

  // A blank line is left out. A row with an empty cell for each column holds missing values.
  void collect_rows(std::size_t first) {
    for (std::size_t row = first; row < end_; ++row) {
      if (table_width() == 1 || grid_.width(row) == table_width() || filled_width(row) > 0)
        rows_.push_back(row);
    }
  }

  // The rows may all differ from the header by trailing delimiters, but not from each other.
  void check_widths(std::size_t top_row) {
    width_ = filled_width(top_row);
    const std::size_t top_width = grid_.width(top_row);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::size_t width = grid_.width(rows_[i]);
      const std::size_t filled = filled_width(rows_[i]);
      const bool has_other_ending = width == grid_.width(rows_[0]) && width >= width_ && filled <= width_;
      if (width != top_width && !has_other_ending && filled > 0) {
        throw DataError(fmt::format("row {}, which starts with {}, has {} {}, but the {} has {}", i + 1,
                                    quote(grid_.cell(rows_[i], 0)), width, width == 1 ? "cell" : "cells",
                                    names_.empty() ? "first row" : "header", top_width),
                        "give every row one cell for each column, with NA where a value is missing");
      }
      width_ = std::max(width_, filled);
    }
    if (!names_.empty()) names_.resize(width_);
  }

  RawArray read_columns(std::size_t first, std::size_t end) const {
    std::vector<std::string> values;
    values.reserve(rows_.size() * (end - first));
    for (const std::size_t row : rows_) {
      for (std::size_t column = first; column < end; ++column) {
        values.emplace_back(column < grid_.width(row) ? grid_.cell(row, column) : "");
      }
    }
    return {.shape = {std::ssize(rows_), static_cast<std::int64_t>(end - first)},
            .values = std::move(values),
            .decimal_comma = decimal_comma_};
  }

  CsvGrid grid_;
  std::size_t end_;                // Past the last row that is not empty.
  std::vector<std::size_t> rows_;  // The grid's rows that hold data.
  std::size_t width_ = 0;
  bool decimal_comma_ = false;
};

}  // namespace

void bnm_open_data_file(const DataRequest& request, std::unique_ptr<DataFile>& file) {
  file = std::make_unique<CsvFile>(request);
}

}  // namespace bnm::io
