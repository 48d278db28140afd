// The row of totals that a spreadsheet may have under its table.
#pragma once

#include "runtime/io/readers/csv_text.h"

namespace bnm::io {

// Whether a row is empty, or starts with a label such as `Total` or `Mean`.
bool may_be_no_data(const std::vector<Cells>& columns, std::size_t row);

// The number of rows, without the empty ones at the end or totals that add up. Throws a DataError for a last
// row that could be either data or a summary.
std::size_t count_data_rows(const std::vector<Cells>& columns, bool decimal_comma);

}  // namespace bnm::io
