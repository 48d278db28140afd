#include "compiler/driver/json_output.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/support/overloaded.h"

namespace bnm::driver {
namespace {

using Json = nlohmann::ordered_json;

// JSON has no infinity, and `null` means a missing value, so one is written as a string.
Json to_json(const Cell& cell) {
  return std::visit(
      Overloaded{[](std::monostate) { return Json(); },
                 [](double real) { return std::isinf(real) ? Json(real > 0 ? "inf" : "-inf") : Json(real); },
                 [](const auto& other) { return Json(other); }},
      cell);
}

Json nested(const Column& column, std::size_t axis, std::size_t& position) {
  if (axis == column.shape.size()) return to_json(column.cell(position++));
  Json rows = Json::array();
  for (std::int64_t k = 0; k < column.shape[axis]; ++k) rows.push_back(nested(column, axis + 1, position));
  return rows;
}

Json to_json(const Report& report) {
  Json whole{{"value", nullptr}, {"unit", nullptr}};
  for (const Column& column : report.columns) {
    Json* value = &whole["value"];
    Json* unit = &whole["unit"];
    for (const std::string& name : column.layout.path) {
      value = &(*value)[name];
      unit = &(*unit)[name];
    }
    std::size_t position = 0;
    *value = nested(column, 0, position);
    *unit = column.layout.unit.text;
  }
  return whole;
}

}  // namespace

std::string to_json(const Results& results) {
  Json experiments = Json::object();
  for (const Experiment& experiment : results.experiments) {
    Json reports = Json::object();
    Json expects = Json::array();
    for (const auto& entry : experiment.entries) {
      std::visit(Overloaded{[&](const Report& report) { reports[report.name] = to_json(report); },
                            [&](const Expectation& claim) {
                              expects.push_back({{"line", claim.span.line}, {"passed", claim.passed}});
                            }},
                 entry);
    }
    experiments[experiment.name] = {{"reports", std::move(reports)}, {"expects", std::move(expects)}};
  }
  Json whole{{"format", 1},
             {"seed", results.seed},
             {"timing", {{"compile_s", results.compile_seconds}, {"run_s", results.run_seconds}}},
             {"experiments", std::move(experiments)}};
  if (results.failure)
    whole["error"] = {{"line", results.failure->span.line}, {"message", results.failure->message}};
  return whole.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace bnm::driver
