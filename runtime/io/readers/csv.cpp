// Finds the table in a CSV or TSV file: its header, its columns and its decimal mark.
#include <algorithm>
#include <numeric>
#include <set>

#include "runtime/io/cell_text.h"
#include "runtime/io/data_file.h"
#include "runtime/io/names.h"
#include "runtime/io/readers/csv_totals.h"

namespace bnm::io {
namespace {

bool is_number(std::string_view cell) { return parse_real(cell, false) || parse_real(cell, true); }
bool is_word(std::string_view cell) { return !is_missing(cell) && !is_number(cell); }
bool is_empty(const Cells& cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

// Up to the last cell that is not empty.
std::size_t filled_width(const Cells& row) {
  std::size_t width = row.size();
  while (width > 0 && row[width - 1].empty()) --width;
  return width;
}

bool looks_like_header(const Cells& row) {
  return std::ranges::any_of(row, is_word) && std::ranges::none_of(row, is_number);
}

struct Top {
  std::size_t row;
  bool is_header;
};

// DuckDB's own guess is not used: it skips any first rows of another width, rows of data included.
Top find_top(std::span<const Cells> rows, const std::vector<FieldRequest>& fields) {
  while (!rows.empty() && is_empty(rows.back())) rows = rows.first(rows.size() - 1);
  if (rows.empty()) throw DataError("the file has no rows", "save the data again");
  const std::size_t width = rows.back().size();
  const auto is_lone_cell = [&](std::size_t row) { return filled_width(rows[row]) == 1 && width > 1; };
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto is_named = [&](const FieldRequest& field) {
      return std::ranges::any_of(rows[row],
                                 [&](std::string_view cell) { return is_heading_of(cell, field.name); });
    };
    if (!is_lone_cell(row) && std::ranges::all_of(fields, is_named)) return {row, true};
  }
  // A title is words alone that do not span the table. A row with a number in it is never taken for one.
  const auto is_title = [&](std::size_t row) {
    const bool precedes_header = rows[row].size() != width && looks_like_header(rows[row + 1]);
    return is_empty(rows[row]) || (looks_like_header(rows[row]) && (is_lone_cell(row) || precedes_header));
  };
  std::size_t row = 0;
  while (row + 1 < rows.size() && is_title(row)) ++row;
  return {row, looks_like_header(rows[row])};
}

bool needs_columns(const DataRequest& request) {
  return request.fields.size() > 1 || request.fields[0].rank > 1;
}

class CsvFile final : public DataFile {
 public:
  explicit CsvFile(const DataRequest& request) : text_(request.path, needs_columns(request)) {
    const Top top = find_top(text_.head(), request.fields);
    const Cells& first = text_.head()[top.row];
    const std::size_t rows_above = top.row + (top.is_header ? 1 : 0);
    // Delimiters after the last name are no columns, unless the rows have them too.
    const bool rows_are_alike = text_.head().back().size() == first.size();
    const std::size_t width = rows_are_alike ? first.size() : filled_width(first);
    if (top.is_header) names_.assign(first.begin(), first.begin() + static_cast<std::ptrdiff_t>(width));

    std::vector<std::size_t> all(width);
    std::iota(all.begin(), all.end(), 0);
    const bool has_semicolons = text_.delimiter() == ';';
    const std::vector<std::size_t> chosen = request.is_record && !has_semicolons ? named_by(request) : all;
    columns_ = text_.columns(rows_above, width, chosen);
    if (chosen != all && !columns_[0].empty() && may_be_no_data(columns_, columns_[0].size() - 1))
      columns_ = text_.columns(rows_above, width, all);

    decimal_comma_ = has_semicolons && std::ranges::any_of(columns_, [](const Cells& cells) {
                       return std::ranges::any_of(cells, [](std::string_view cell) {
                         return cell.find(',') != std::string_view::npos && parse_real(cell, true);
                       });
                     });
    row_count_ = count_data_rows(columns_, decimal_comma_);
  }

  RawArray read(std::size_t column) override {
    RawArray array = read_columns(column, column + 1);
    array.shape.pop_back();
    return array;
  }

  std::optional<RawArray> read_unnamed(const FieldRequest& field) override {
    // In a file of labels, nothing but its name tells a header from a first row.
    if (!names_.empty() && field.element == Element::String) throw unknown_name_error(names_, field.name);
    // pandas and R write row labels as a first column without a name.
    const std::size_t first = !names_.empty() && names_[0].empty() ? 1 : 0;
    std::size_t end = columns_.size();
    while (end > first + 1 && (names_.empty() || names_[end - 1].empty()) && is_empty(columns_[end - 1]))
      --end;
    if (!names_.empty() && field.rank < 2 && end - first > 1 && row_count_ > 1) return std::nullopt;
    return read_columns(first, end);
  }

 private:
  [[nodiscard]] std::vector<std::size_t> named_by(const DataRequest& request) const {
    std::set<std::size_t> chosen{0};
    for (const FieldRequest& field : request.fields) chosen.insert(find_name(names_, field.name).value_or(0));
    return {chosen.begin(), chosen.end()};
  }

  [[nodiscard]] RawArray read_columns(std::size_t first, std::size_t end) const {
    Cells cells = reserved<std::string_view>(row_count_ * (end - first));
    for (std::size_t row = 0; row < row_count_; ++row) {
      for (std::size_t column = first; column < end; ++column) cells.push_back(columns_[column][row]);
    }
    return {.shape = {static_cast<std::int64_t>(row_count_), static_cast<std::int64_t>(end - first)},
            .decimal_comma = decimal_comma_,
            .text = std::move(cells)};
  }

  CsvText text_;
  std::vector<Cells> columns_;  // Those that no field names may be empty.
  std::size_t row_count_ = 0;
  bool decimal_comma_ = false;
};

}  // namespace

void bnm_open_data_file(const DataRequest& request, std::unique_ptr<DataFile>& file) {
  file = std::make_unique<CsvFile>(request);
}

}  // namespace bnm::io
