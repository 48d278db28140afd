// A report as tables, for a spreadsheet or a page.
#pragma once

#include <functional>

#include "compiler/driver/results.h"

namespace bnm::driver {

struct Table {
  // Unlike a Cell, it owns its text.
  using Entry = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
  struct Field {
    std::string heading;  // With the unit, as in "gain (Hz)".
    std::function<Entry(std::size_t row)> at;
  };
  std::vector<Field> fields;
  std::size_t rows = 0;
};

// Records with like fields, as in a fit's summary, make one table with a row for each element. Other arrays
// make a table for each set of axes, with a row for each position, and single values come last. The tables
// point into the report.
std::vector<Table> tables_of(const Report& report);

// RFC 4180, with every digit. A spreadsheet takes none of its text for a formula.
std::string to_csv(const Table& table);

}  // namespace bnm::driver
