#include "compiler/driver/text_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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

std::string table_text(const std::string& report, const std::vector<const Column*>& columns) {
  constexpr std::int64_t kLongestTable = 40;
  const std::vector<std::int64_t> rows = shown_positions(std::ssize(columns[0]->bits), kLongestTable);
  std::vector<std::string> lines(rows.size() + 1, "  ");
  for (const Column* column : columns) {
    const std::string& unit = column->layout.unit.text;
    std::vector<std::string> cells{
        fmt::format("{}{}", fmt::join(column->layout.path, "."), unit.empty() ? "" : " (" + unit + ")")};
    for (const std::int64_t row : rows) cells.push_back(row == kGap ? "..." : cell_text(*column, row));
    const int width = character_count(std::ranges::max(cells, {}, character_count));
    for (std::size_t k = 0; k < cells.size(); ++k)
      lines[k] += std::string(2 + width - character_count(cells[k]), ' ') + cells[k];
  }
  return fmt::format("  {}\n{}\n", report, fmt::join(lines, "\n"));
}

// The fields with the shape of the first make a table, and the others follow it.
std::string report_text(const Report& report) {
  std::vector<const Column*> table;
  std::string rest;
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
