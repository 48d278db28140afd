// What elaboration gives: the IR, and what the host needs to feed it and to read its outputs.
#pragma once

#include <map>
#include <unordered_map>

#include "compiler/elaborate/missing.h"
#include "compiler/elaborate/value.h"

namespace bnm::elaborate {

struct Feeds;

struct Settings {
  std::map<std::string, std::string> params;  // The text of each `--set`.
  std::map<std::string, std::string> data;    // The path of each `--data`.
  std::vector<std::string> experiments;       // All if empty.
  std::uint64_t seed = 1;
  bool needs_all_data = false;  // Whether a data file that no chosen experiment reads must load too.
  bool draws_figures = false;   // Otherwise a `plot` is only checked.
  Feeds* feeds = nullptr;       // Of a host that gives values from memory, and runs the program again.
};

using InputData = std::variant<std::vector<double>, std::vector<std::int64_t>>;

// Where missing values come from: a field of a data file, or an `undefined`.
struct Origin {
  std::string file;  // Empty for an `undefined`.
  std::string text;  // The field's label, or the reason.
  std::vector<std::int64_t> shape;
};

// One array of a report, with the names of the records that hold it.
struct Column {
  std::vector<std::string> path;
  Kind kind = Kind::Real;
  int rank = 0;
  Unit unit;
  bool unit_is_declared = false;
};

// The meaning of one Output operation, whose values are the columns.
struct Channel {
  enum class Role : std::uint8_t { Experiment, Report, Expect, Plot };
  Role role = Role::Report;
  std::string name;
  Span span;
  // Of an expectation: whether each element holds, then the two sides if it is a comparison, for each field.
  std::vector<Column> columns;

  // Of a plot: the panel of each layer, and how many of the columns are its fields.
  struct Layer {
    int row = 0;
    int column = 0;
    std::size_t fields = 0;
  };
  std::vector<Layer> layers;
  bool is_grid = false;  // Otherwise the panels are a list, and `row` counts them.
  // Whether the layers are those of any number of panels. The values are then the shapes that each column has
  // in each panel, and after those each column's elements, joined.
  bool is_repeated = false;
};

struct Program {
  ir::Module module;
  std::vector<InputData> inputs;
  std::vector<Channel> channels;
  std::vector<Origin> origins;
  std::vector<std::string> strings;
  std::unordered_map<std::string, std::int64_t> string_numbers;
  // The input that has the number of strings, if the code sorts them. The next has the rank of each.
  std::optional<int> ranks_slot;
  double data_seconds = 0;

  std::int64_t intern(const std::string& text);
  // Fills the inputs at `ranks_slot`, once all strings are known.
  void rank_strings();
  // "trials.csv: row 3 of `rt` is missing", or the reason why a result is undefined.
  [[nodiscard]] std::optional<std::string> explain_missing(ir::Scalar scalar, std::int64_t bits) const;
};

}  // namespace bnm::elaborate
