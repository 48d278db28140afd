#include "compiler/driver/text_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/driver/like_records.h"
#include "compiler/support/overloaded.h"

namespace bnm::driver {
namespace {

constexpr int kDigits = 5;
constexpr std::int64_t kGap = -1;

// The positions to show, with kGap for those left out.
std::vector<std::int64_t> shown_positions(std::int64_t count, std::int64_t most) {
  std::vector<std::int64_t> positions;
  for (std::int64_t k = 0; k < count; ++k) {
    if (count > most && k == most / 4) {
      positions.push_back(kGap);
      k = count - (most / 4);
    }
    positions.push_back(k);
  }
  return positions;
}

// A label from a data file must not steer the terminal.
std::string cell_text(const Column& column, std::int64_t position) {
  std::string text = format_cell(column.cell(position), kDigits);
  std::ranges::replace_if(text, [](char c) { return c >= 0 && c < ' '; }, ' ');
  return text;
}

std::string array_text(const Column& column, std::size_t axis, std::int64_t offset, std::size_t indent) {
  if (axis == column.shape.size()) return cell_text(column, offset);
  constexpr std::int64_t kLongestRow = 16;
  std::vector<std::string> parts;
  for (const std::int64_t k : shown_positions(column.shape[axis], kLongestRow)) {
    parts.push_back(k == kGap ? "..."
                              : array_text(column, axis + 1, (offset * column.shape[axis]) + k, indent + 1));
  }
  const std::string separator = axis + 1 == column.shape.size() ? ", " : ",\n" + std::string(indent + 1, ' ');
  return fmt::format("[{}]", fmt::join(parts, separator));
}

std::string line_text(const std::string& report, const Column& column) {
  std::vector<std::string> path = column.layout.path;
  path.insert(path.begin(), report);
  const std::string head = fmt::format("  {} = ", fmt::join(path, "."));
  const std::string body = array_text(column, 0, 0, character_count(head));
  const bool is_cut = body.find("...") != std::string::npos && !column.shape.empty();
  return head + with_unit(body, column.layout.unit.text) +
         (is_cut ? fmt::format("  ({})\n", fmt::join(column.shape, " x ")) : "\n");
}

using Cells = std::vector<std::string>;
constexpr std::int64_t kLongestTable = 40;

std::string with_bracketed_unit(const std::string& name, const std::string& unit) {
  return unit.empty() ? name : fmt::format("{} ({})", name, unit);
}

// Each column starts with its heading. The first `labels` are aligned to the left, and the rest to the right.
std::string aligned(const std::string& report, const std::vector<Cells>& columns, std::size_t labels) {
  Cells lines(columns[0].size(), "  ");
  for (std::size_t place = 0; place < columns.size(); ++place) {
    const Cells& cells = columns[place];
    const int width = character_count(std::ranges::max(cells, {}, character_count));
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const std::string padding(width - character_count(cells[k]), ' ');
      lines[k] += "  " + (place < labels ? cells[k] + padding : padding + cells[k]);
    }
  }
  return fmt::format("  {}\n{}\n", report, fmt::join(lines, "\n"));
}

std::string table_text(const std::string& report, const std::vector<const Column*>& columns) {
  const std::vector<std::int64_t> rows = shown_positions(std::ssize(columns[0]->bits), kLongestTable);
  std::vector<Cells> table;
  for (const Column* column : columns) {
    Cells& cells = table.emplace_back();
    cells.push_back(
        with_bracketed_unit(fmt::to_string(fmt::join(column->layout.path, ".")), column->layout.unit.text));
    for (const std::int64_t row : rows) cells.push_back(row == kGap ? "..." : cell_text(*column, row));
  }
  return aligned(report, table, 0);
}

// A row for each element of each record, and a column for each field.
std::string records_text(const std::string& report, const std::vector<Fields>& records) {
  std::vector<Cells> table{{""}};
  for (const Column& field : records[0]) table.push_back({field.layout.path.back()});
  for (const Fields record : records) {
    const Column& first = record[0];
    for (const std::int64_t row : shown_positions(std::ssize(first.bits), kLongestTable)) {
      table[0].push_back(row == kGap
                             ? "..."
                             : with_bracketed_unit(
                                   fmt::format("{}{}", fmt::join(owner_of(first), "."), first.subscript(row)),
                                   first.layout.unit.text));
      for (std::size_t k = 0; k < record.size(); ++k)
        table[k + 1].push_back(row == kGap ? "..." : cell_text(record[k], row));
    }
  }
  return aligned(report, table, 1);
}

// Like records make a table, or else the fields with the shape of the first do. The others follow it.
std::string report_text(const Report& report) {
  std::string rest;
  if (const std::vector<Fields> records = like_records(report.columns); !records.empty()) {
    for (const Column& column : Fields(report.columns).subspan(records.size() * records[0].size()))
      rest += line_text(report.name, column);
    return records_text(report.name, records) + rest;
  }
  std::vector<const Column*> table;
  const auto in_table = [&](const Column& column) {
    return !column.shape.empty() && column.shape == report.columns[0].shape;
  };
  const bool has_table = std::ranges::count_if(report.columns, in_table) > 1;
  for (const Column& column : report.columns) {
    if (has_table && in_table(column)) {
      table.push_back(&column);
    } else {
      rest += line_text(report.name, column);
    }
  }
  return has_table ? table_text(report.name, table) + rest : rest;
}

std::string expectation_text(const Expectation& claim) {
  return fmt::format("  {}  {}{}\n", claim.passed ? "passed" : "FAILED", claim.span.text(),
                     claim.passed ? "" : "  (" + claim.detail + ")");
}

}  // namespace

std::string to_text(const Results& results) {
  std::string text;
  for (const Experiment& experiment : results.experiments) {
    text += fmt::format("{}experiment {}\n", text.empty() ? "" : "\n", experiment.name);
    for (const auto& entry : experiment.entries) {
      text += std::visit(Overloaded{[](const Report& report) { return report_text(report); },
                                    [](const Expectation& claim) { return expectation_text(claim); }},
                         entry);
    }
  }
  return text;
}

}  // namespace bnm::driver
