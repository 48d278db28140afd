#include "compiler/elaborate/params.h"

#include <cmath>

#include "compiler/elaborate/annotations.h"
#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/expressions.h"

namespace bnm::elaborate {
namespace {

Value evaluate_setting(Elaborator& e, const ast::Statement& statement, const Value& usual,
                       const std::string& text, Scope& scope) {
  const bool is_string =
      usual.tensor() != nullptr && usual.tensor()->kind == Kind::String && usual.tensor()->rank() == 0;
  if (is_string && !text.starts_with('"')) return make_string(e, text);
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
  if (const auto set = e.settings.params.find(statement.name); set != e.settings.params.end()) {
    value = evaluate_setting(e, statement, value, set->second, scope);
  }
  return map_fields(e, {value}, [&](const std::vector<Value>& part) -> Value {
    if (part[0].tensor() == nullptr) return part[0];
    Tensor tensor = *part[0].tensor();
    tensor.fits_any_dimension = false;
    std::vector<double> constants;
    if (tensor.kind == Kind::Real && add_constants(tensor.data, constants)) {
      tensor.data = e.ir.input(e.add_input(std::move(constants)), ir::Scalar::Real, tensor.data->shape);
    }
    return tensor;
  });
}

}  // namespace bnm::elaborate
