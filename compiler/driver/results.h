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
};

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
