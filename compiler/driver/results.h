// What a run has found, in the units in which it is shown.
#pragma once

#include "compiler/elaborate/program.h"
#include "runtime/figures/figure.h"
#include "runtime/run.h"

namespace bnm::driver {

// One element. The first alternative is a missing value.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

struct Column {
  elaborate::Column layout;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> bits;  // Row-major, as the program holds them.
  const elaborate::Program* program;

  [[nodiscard]] Cell cell(std::size_t position) const;
  // "[1, 2]", or nothing for a scalar.
  [[nodiscard]] std::string subscript(std::size_t position) const;
};

struct Report {
  std::string name;
  std::vector<Column> columns;
  std::vector<Column> notes;  // For `describe`, if the settings ask for figures. See domains/report_notes.h.
};

// An array with named axes. It is a coordinate if its one axis has its name.
struct Variable {
  std::string name;
  const Column* column;  // Has the kind and the unit.
  std::vector<std::int64_t> shape;
  std::vector<std::string> axes;
  std::size_t stride = 1;  // Between its elements in the column. Only a coordinate's is not 1.

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Cell cell(std::size_t position) const { return column->cell(position * stride); }
  [[nodiscard]] bool is_coordinate() const { return axes.size() == 1 && axes[0] == name; }
};

// As in xarray: an axis has one size in all variables.
struct Dataset {
  std::string group;
  std::vector<Variable> variables;
};

// First the report's own arrays, whose group is "". A fit's draws follow as ArviZ names them, in "posterior"
// and "sample_stats", or with a variable `weight` in "points". The variables point into the report.
std::vector<Dataset> describe(const Report& report);

// A report's name as that of a variable or a file: `mean(fit.x)` gives `mean_fit.x`.
std::string plain_name(std::string_view report);

struct Expectation {
  Span span;
  bool passed;
  std::string detail;  // Why it failed.
};

struct Plot {
  std::string name;
  figures::Figure figure;
};

struct Experiment {
  std::string name;
  std::vector<std::variant<Report, Expectation>> entries;
  std::vector<Plot> plots;  // Only if the settings ask for figures.
};

struct Results {
  std::uint64_t seed = 1;
  double compile_seconds = 0;
  double run_seconds = 0;
  std::vector<Experiment> experiments;
  std::vector<Diagnostic> warnings;
  std::vector<std::int64_t> warned_sites;
  std::optional<Diagnostic> failure;  // What stopped the run. The experiments hold what came before it.

  [[nodiscard]] bool all_passed() const;
};

// Adds one output of the program.
void record(const elaborate::Program& program, const elaborate::Channel& channel,
            std::span<const runtime::Operand> values, Results& results);

// Adds a warning, unless a copy of the same `warn` has given one at the same place in the user's code.
void record_warning(const elaborate::Program& program, const runtime::Failure& warning, Results& results);

Diagnostic explain(const elaborate::Program& program, const runtime::Failure& failure);

// `digits` significant digits, or all that tell the number from its neighbours if 0.
std::string format_cell(const Cell& cell, int digits);
std::string with_unit(std::string number, const std::string& unit);

}  // namespace bnm::driver
