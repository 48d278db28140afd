// Finds the records of a report that make the rows of one table.
#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// The fields of one record within a report.
using Fields = std::span<const Column>;

inline std::span<const std::string> owner_of(const Column& column) {
  return std::span(column.layout.path).first(column.layout.path.size() - 1);
}

// The records with which a report starts, for as long as they have the same two or more fields.
std::vector<Fields> like_records(Fields columns);

}  // namespace bnm::driver
