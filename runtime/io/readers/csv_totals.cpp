#include "runtime/io/readers/csv_totals.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/io/cell_text.h"
#include "runtime/io/names.h"

namespace bnm::io {
namespace {

enum class Row : std::uint8_t { Data, Empty, Total, Sum, Mean };

// The column of the first cell that is not empty.
const Cells* label_column(const std::vector<Cells>& columns, std::size_t row) {
  const auto found = std::ranges::find_if(
      columns, [&](const Cells& cells) { return !cells.empty() && !cells[row].empty(); });
  return found == columns.end() ? nullptr : &*found;
}

Row kind_of(const std::vector<Cells>& columns, std::size_t row) {
  const Cells* labels = label_column(columns, row);
  if (labels == nullptr) return Row::Empty;
  const std::string label = normalise_name((*labels)[row]);
  const Row kind = label == "total" || label == "totals" || label == "grand_total" ? Row::Total
                   : label == "sum"                                                ? Row::Sum
                   : label == "mean" || label == "average"                         ? Row::Mean
                                                                                   : Row::Data;
  // A label that other rows have too is a condition.
  return kind != Row::Data && std::ranges::count(*labels, (*labels)[row]) == 1 ? kind : Row::Data;
}

// Whether some cell of the row is, to the digits that a spreadsheet shows, the sum or mean of those above.
bool adds_up(const std::vector<Cells>& columns, std::size_t row, bool is_mean, bool decimal_comma) {
  return std::ranges::any_of(columns, [&](const Cells& cells) {
    double sum = 0;
    double count = 0;
    for (const std::string_view cell : std::span(cells).first(row)) {
      const double number = parse_real(cell, decimal_comma).value_or(NAN);
      if (std::isnan(number)) continue;
      sum += number;
      ++count;
    }
    const double expected = is_mean ? sum / count : sum;
    const double stated = parse_real(cells[row], decimal_comma).value_or(NAN);
    return count > 1 && std::abs(stated - expected) < 2e-3 * std::abs(expected);
  });
}

}  // namespace

bool may_be_no_data(const std::vector<Cells>& columns, std::size_t row) {
  return kind_of(columns, row) != Row::Data;
}

std::size_t count_data_rows(const std::vector<Cells>& columns, bool decimal_comma) {
  std::size_t end = columns[0].size();
  for (; end > 0; --end) {
    const Row kind = kind_of(columns, end - 1);
    if (kind == Row::Empty) continue;
    if (kind == Row::Data || columns.size() == 1) break;
    const bool is_summary = adds_up(columns, end - 1, kind == Row::Mean, decimal_comma);
    if (kind != Row::Total && !is_summary) break;
    if (kind == Row::Total && is_summary) continue;
    throw DataError(fmt::format("row {} is labelled {}, so it may sum up the others and not be data", end,
                                quote((*label_column(columns, end - 1))[end - 1])),
                    "delete the row, or if it is data, give it another label");
  }
  return end;
}

}  // namespace bnm::io
