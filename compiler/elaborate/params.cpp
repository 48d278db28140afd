#include "compiler/elaborate/params.h"

#include <fmt/ranges.h>

#include <cmath>

#include "compiler/elaborate/annotations.h"
#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/feeds.h"

namespace bnm::elaborate {
namespace {

Value evaluate_setting(Elaborator& e, const ast::Statement& statement, const Value& usual,
                       const std::string& text, Scope& scope) {
  const bool is_string =
      usual.tensor() != nullptr && usual.tensor()->kind == Kind::String && usual.tensor()->rank() == 0;
  if (is_string && !text.starts_with('"') && !text.starts_with("\u201C")) return make_string(e, text);
  const File& file = e.library.load_text("--set", fmt::format("{}={}", statement.name, text));
  const auto* definition = file.statements.size() == 1 ? file.statements[0].as<ast::Definition>() : nullptr;
  if (definition == nullptr) {
    throw CompileError("command-line", {&file.source, 1, 1, 1}, "this is not one value",
                       "write `--set \"name=30 Hz\"`");
  }
  const Elaborator::At at(e, definition->value->span);
  return fit_param(e, statement, usual, evaluate(e, *definition->value, scope), scope);
}

bool add_constants(const ir::Value* data, std::vector<double>& values) {
  if (const std::optional<double> constant = ir::constant_real(data)) {
    values.push_back(*constant);
    return true;
  }
  return data->is(ir::Code::Pack) && std::ranges::all_of(data->op->operands, [&](const ir::Value* row) {
           return add_constants(row, values);
         });
}

std::string int_literal(std::span<const double> values, std::span<const std::int64_t> shape) {
  if (shape.empty()) return fmt::format("{:.0f}", values[0]);
  std::vector<std::string> rows(shape[0]);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const std::size_t width = values.size() / rows.size();
    rows[k] = int_literal(values.subspan(k * width, width), shape.subspan(1));
  }
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

// Real constants become an input, which `feed` then describes.
Value as_input(Elaborator& e, const Value& value, ParamFeed& feed) {
  if (value.tensor() == nullptr) return value;
  Tensor tensor = *value.tensor();
  tensor.fits_any_dimension = false;
  std::vector<double> constants;
  if (tensor.kind != Kind::Real || !add_constants(tensor.data, constants)) return tensor;
  const int slot = e.add_input(constants);
  tensor.data = e.ir.input(slot, ir::Scalar::Real, tensor.data->shape);
  feed = {feed.name, slot, Kind::Real, {}, tensor.dimension, std::move(constants)};
  for (const ir::Value* size : tensor.data->shape) feed.shape.push_back(ir::constant_int(size).value_or(-1));
  return tensor;
}

Value as_inputs(Elaborator& e, const Value& value, ParamFeed& feed) {
  ParamFeed of_a_field;
  return map_fields(e, {value}, [&](const std::vector<Value>& part) {
    return as_input(e, part[0], value.tensor() != nullptr ? feed : of_a_field);
  });
}

// Numbers from the host, of another form than the default's.
Value evaluate_numbers(Elaborator& e, const ast::Statement& statement, const Value& usual,
                       const Numbers& numbers, Scope& scope, ParamFeed& feed) {
  feed = {statement.name};
  if (usual.tensor() != nullptr) feed.usual_kind = usual.tensor()->kind;
  const bool is_text = feed.usual_kind == Kind::String && !numbers.text.empty();
  if (is_text || !numbers.are_real_for(feed.usual_kind)) {
    const std::string text = is_text ? numbers.text : int_literal(numbers.values, numbers.shape);
    return evaluate_setting(e, statement, usual, text, scope);
  }
  const int slot = e.add_input(numbers.in_si());
  ir::Values shape;
  for (const std::int64_t size : numbers.shape) shape.push_back(e.ir.integer(size));
  const bool is_zero = !numbers.unit && std::ranges::all_of(numbers.values, [](double x) { return x == 0; });
  const Dimension fitting = is_zero && usual.tensor() != nullptr ? usual.tensor()->dimension : Dimension{};
  feed = {feed.name, slot, feed.usual_kind, numbers.shape, numbers.unit ? numbers.unit->dimension : fitting};
  const Tensor given{
      .data = e.ir.input(slot, ir::Scalar::Real, shape), .dimension = feed.dimension, .unit = numbers.unit};
  return fit_param(e, statement, usual, given, scope);
}

}  // namespace

Value fit_param(Elaborator& e, const ast::Statement& statement, const Value& usual, const Value& value,
                Scope& scope) {
  if (const std::optional<ast::Type>& type = statement.as<ast::Definition>()->type) {
    return annotate(e, value, *type, scope, statement.name, Fit::Spread);
  }
  const Tensor* before = usual.tensor();
  const Tensor* given = value.tensor();
  if (before == nullptr || given == nullptr) return value;
  const bool is_number = before->kind == Kind::Int || before->kind == Kind::Real;
  const bool kinds_agree = is_number ? given->kind != Kind::String : given->kind == before->kind;
  if (!kinds_agree || !dimensions_agree(*before, *given)) {
    e.fail(
        kinds_agree ? "unit-mismatch" : "type-mismatch",
        fmt::format("the param `{}` is {}, but this is {}", statement.name, describe(usual), describe(value)),
        fmt::format("give a value like its default, `{}`",
                    statement.as<ast::Definition>()->value->span.text()));
  }
  const std::optional<double> real = ir::constant_real(given->data);
  if (before->kind == Kind::Int && given->dimension.is_none() && real && std::abs(*real) < 0x1p62 &&
      *real == std::floor(*real)) {
    return plain(as_int(e, value, "a param"));
  }
  return share_dimension(to_kind(e, *given, std::max(before->kind, given->kind)), *before);
}

Value evaluate_param(Elaborator& e, const ast::Statement& statement, Scope& scope) {
  Scope for_default = scope;
  Value value = evaluate_definition(e, statement, for_default);
  Feeds* feeds = e.settings.feeds;
  const bool has_numbers = feeds != nullptr && feeds->first.params.contains(statement.name);
  if (const auto set = e.settings.params.find(statement.name); set != e.settings.params.end() && !has_numbers)
    value = evaluate_setting(e, statement, value, set->second, scope);
  ParamFeed feed{statement.name};
  value = as_inputs(e, value, feed);
  if (has_numbers) {
    const Numbers& numbers = feeds->first.params.at(statement.name);
    if (feed.slot && feed.takes(numbers)) {
      e.program.inputs[*feed.slot] = numbers.in_si();
    } else {
      value = evaluate_numbers(e, statement, value, numbers, scope, feed);
    }
  }
  if (feeds != nullptr) feeds->params.push_back(std::move(feed));
  return value;
}

}  // namespace bnm::elaborate
