#include "python/core/python_results.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace bnm::python {
namespace {

namespace nb = nanobind;
using driver::Column;
using elaborate::Kind;

template <class Element>
nb::object take_as(Column& column) {
  using Bits = std::vector<std::int64_t>;
  column.bits.reserve(1);  // NumPy wants an address even for no elements.
  auto* bits = new Bits(std::move(column.bits));
  const nb::capsule owner(bits, [](void* held) noexcept { delete static_cast<Bits*>(held); });
  const std::vector<std::size_t> shape(column.shape.begin(), column.shape.end());
  return nb::cast(nb::ndarray<nb::numpy, Element>(bits->data(), shape.size(), shape.data(), owner));
}

// A long array skips the search for the shortest digits, which can move the last one.
void convert_from_si(Column& column) {
  constexpr std::size_t kLong = 1000;
  const long double scale = column.layout.unit.scale;
  if (scale == 1) return;
  for (std::size_t k = 0; k < column.bits.size(); ++k) {
    const auto si = std::bit_cast<double>(column.bits[k]);
    if (std::isnan(si)) continue;
    column.bits[k] = std::bit_cast<std::int64_t>(
        column.bits.size() > kLong ? static_cast<double>(si / scale) : std::get<double>(column.cell(k)));
  }
}

// Ints with missing values become floats, as in pandas.
nb::object take_ints(Column& column) {
  const auto is_missing = [&](std::int64_t bits) {
    return bits < elaborate::Missing::kLowestPresentInt &&
           column.program->explain_missing(ir::Scalar::Int, bits);
  };
  if (std::ranges::none_of(column.bits, is_missing)) return take_as<std::int64_t>(column);
  for (std::int64_t& bits : column.bits)
    bits = std::bit_cast<std::int64_t>(is_missing(bits) ? std::nan("") : static_cast<double>(bits));
  return take_as<double>(column);
}

nb::object take_bools(Column& column) {
  auto* bytes = reinterpret_cast<unsigned char*>(column.bits.data());
  for (std::size_t k = 0; k < column.bits.size(); ++k) bytes[k] = column.bits[k] != 0 ? 1 : 0;
  return take_as<bool>(column);
}

nb::object copy_strings(const Column& column) {
  nb::list texts;
  for (std::size_t k = 0; k < column.bits.size(); ++k) {
    const driver::Cell cell = column.cell(k);
    const auto* text = std::get_if<std::string_view>(&cell);
    texts.append(text != nullptr ? nb::object(to_str(*text)) : nb::none());
  }
  return nb::module_::import_("numpy").attr("array")(texts, "object").attr("reshape")(column.shape);
}

nb::object take_array(Column& column) {
  switch (column.layout.kind) {
    case Kind::Bool:
      return take_bools(column);
    case Kind::Int:
      return take_ints(column);
    case Kind::Real:
      convert_from_si(column);
      return take_as<double>(column);
    case Kind::String:
      return copy_strings(column);
  }
  throw InternalError("a column of no known kind");
}

nb::tuple take_report(driver::Report& report) {
  const std::vector<driver::Dataset> datasets = describe(report);
  std::map<const Column*, nb::object> arrays;
  nb::list fields;
  for (Column& column : report.columns) {
    arrays[&column] = take_array(column);
    fields.append(nb::make_tuple(column.layout.path, arrays[&column], column.layout.unit.text));
  }
  for (Column& note : report.notes) arrays[&note] = take_array(note);
  nb::dict groups;
  for (const driver::Dataset& dataset : datasets) {
    nb::list variables;
    for (const driver::Variable& each : dataset.variables) {
      variables.append(nb::make_tuple(each.name, arrays.at(each.column), each.column->layout.unit.text,
                                      each.shape, each.axes, each.stride));
    }
    groups[dataset.group.c_str()] = variables;
  }
  return nb::make_tuple(report.name, fields, groups);
}

}  // namespace

nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::str to_str(const Diagnostic& diagnostic) {
  const std::string text = render(diagnostic);
  return to_str(std::string_view(text).substr(0, text.size() - 1));
}

nb::tuple to_python(driver::Results results) {
  nb::list experiments;
  nb::list failed;
  for (driver::Experiment& experiment : results.experiments) {
    nb::list reports;
    for (auto& entry : experiment.entries) {
      if (auto* report = std::get_if<driver::Report>(&entry)) reports.append(take_report(*report));
      const auto* claim = std::get_if<driver::Expectation>(&entry);
      if (claim != nullptr && !claim->passed)
        failed.append(to_str(Diagnostic{"expect", claim->span, "this expectation failed: " + claim->detail}));
    }
    nb::dict plots;
    for (driver::Plot& plot : experiment.plots) plots[plot.name.c_str()] = nb::cast(std::move(plot.figure));
    experiments.append(nb::make_tuple(experiment.name, reports, plots));
  }
  nb::list warnings;
  for (const Diagnostic& warning : results.warnings) warnings.append(to_str(warning));
  return nb::make_tuple(experiments, failed, warnings,
                        results.failure ? nb::object(to_str(*results.failure)) : nb::none(),
                        results.compile_seconds, results.run_seconds);
}

}  // namespace bnm::python
