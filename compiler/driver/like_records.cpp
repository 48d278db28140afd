#include "compiler/driver/like_records.h"

#include <algorithm>

namespace bnm::driver {
namespace {

// Its fields have one shape, and those that have a unit have that of the first.
bool is_like(Fields record, Fields model) {
  return std::ranges::equal(record, model, [&](const Column& field, const Column& other) {
    const std::string& unit = field.layout.unit.text;
    return field.layout.path.back() == other.layout.path.back() && field.shape == record[0].shape &&
           (unit.empty() || unit == record[0].layout.unit.text);
  });
}

}  // namespace

std::vector<Fields> like_records(Fields columns) {
  std::vector<Fields> records;
  while (!columns.empty() && columns[0].layout.path.size() > 1) {
    const auto end = std::ranges::find_if(columns, [&](const Column& column) {
      return column.layout.path.empty() || !std::ranges::equal(owner_of(column), owner_of(columns[0]));
    });
    const Fields record(columns.begin(), end);
    if (record.size() < 2 || !is_like(record, records.empty() ? record : records[0])) break;
    records.push_back(record);
    columns = columns.subspan(record.size());
  }
  return records;
}

}  // namespace bnm::driver
