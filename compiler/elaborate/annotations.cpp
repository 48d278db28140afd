#include "compiler/elaborate/annotations.h"

#include <algorithm>

#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/globals.h"

namespace bnm::elaborate {
namespace {

bool is_named(const ast::Type& type, std::string_view name) { return type.unit.text == name; }

// The name in this size, if nothing has bound it yet.
const std::string* unbound_name(Elaborator& e, const ast::Expr& size, const Scope& scope) {
  const auto* name = size.as<ast::Name>();
  if (name == nullptr || scope.find(name->name)) return nullptr;
  const std::optional<Global> global = Library::find_own(*scope.file, name->name);
  return !global || (global->statement->name != name->name && is_in_progress(e, *global)) ? &name->name
                                                                                          : nullptr;
}

[[noreturn]] void refuse(Elaborator& e, std::string_view code, const Value& value, const ast::Type& type,
                         std::string_view name, std::string hint) {
  e.fail(code, fmt::format("`{}` must be `{}`, but it is {}", name, type.span.text(), describe(value)),
         std::move(hint));
}

Value fit_element(Elaborator& e, const Value& value, const ast::Type& type, std::string_view name) {
  const ElementType wanted = element_type(type);
  const Tensor* given = value.tensor();
  if (given == nullptr || (given->kind == Kind::String) != (wanted.kind == Kind::String)) {
    refuse(e, "type-mismatch", value, type, name, "change the value or the type");
  }
  if (wanted.kind == Kind::Int && given->kind == Kind::Real && given->rank() == 0) {
    return plain(as_int(e, value, fmt::format("`{}`", name)));
  }
  if (wanted.kind == Kind::Bool && given->kind == Kind::Int) {
    return elementwise(e, {{value}}, [&](const std::vector<Value>& each) {
      const Tensor& number = *each[0].tensor();
      ir::Value* truth = as_condition(e, number, name);
      e.check(e.ir.apply(ir::Code::Equal, {number.data, e.ir.apply(ir::Code::ToInt, {truth})}),
              "type-mismatch", fmt::format("`{}` is a bool, so it cannot be {{}}", name),
              "compare it, as in `x != 0`", {number});
      return plain(truth);
    });
  }
  if (given->kind > wanted.kind) {
    refuse(e, "type-mismatch", value, type, name,
           wanted.kind == Kind::Int ? "`round`, `floor` and `ceil` give ints" : "compare it, as in `x != 0`");
  }
  Tensor result = to_kind(e, *given, wanted.kind);
  if (!wanted.unit) return result;
  if (!given->fits_any_dimension && given->dimension != wanted.unit->dimension) {
    if (is_named(type, "1")) {
      e.fail("unit-mismatch",
             fmt::format("`{}` must be a plain number, but it is {}", name, given->dimension.description()),
             "multiply or divide so that the unit cancels, as `rate * 100 ms` gives a count");
    }
    refuse(e, "unit-mismatch", value, type, name,
           given->dimension.is_none()
               ? fmt::format("give the number a unit, as in `1 {}`", as_literal(wanted.unit->text))
               : fmt::format("it is {}, not {}", given->dimension.description(),
                             wanted.unit->dimension.description()));
  }
  result.dimension = wanted.unit->dimension;
  result.fits_any_dimension = false;
  result.unit_is_declared = !is_named(type, "1");
  result.unit = result.unit_is_declared ? wanted.unit : nullptr;
  return result;
}

Value fit_shape(Elaborator& e, const Value& value, const ast::Type& type, Scope& scope, std::string_view name,
                Fit fit) {
  const ir::Values shape = shape_of(value);
  const std::size_t rank = type.sizes.size();
  if (fit == Fit::Spread && shape.size() < rank) {
    if (const auto declared = declared_shape(e, type, scope)) return broadcast_to(e, value, *declared);
  }
  const bool may_lead = fit == Fit::Leading || (rank == 0 && (fit == Fit::Spread || !type.fields.empty()));
  if (shape.size() < rank || (shape.size() > rank && !may_lead)) {
    refuse(e, "shape-mismatch", value, type, name,
           fmt::format("it needs {} axes, and has {}", rank, shape.size()));
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    ir::Value* size = shape[shape.size() - rank + axis];
    if (const std::string* free = unbound_name(e, *type.sizes[axis], scope)) {
      scope = scope.with(*free, plain(size));
      continue;
    }
    require_same_size(
        e, size, as_int(e, evaluate(e, *type.sizes[axis], scope), "a size"),
        fmt::format("`{}` has {{}} elements along axis {}, where its type needs {{}}", name, axis),
        fmt::format("its type is `{}`", type.span.text()));
  }
  return value;
}

}  // namespace

ElementType element_type(const ast::Type& type) {
  if (is_named(type, "real")) return {Kind::Real};
  if (is_named(type, "int")) return {Kind::Int};
  if (is_named(type, "bool")) return {Kind::Bool};
  if (is_named(type, "string")) return {Kind::String};
  return {Kind::Real, std::make_shared<Unit>(resolve_unit(type.unit))};
}

bool is_list_type(const ast::Type& type) { return is_named(type, "list"); }
bool is_scalar_type(const ast::Type& type) {
  return type.sizes.empty() && type.fields.empty() && !is_list_type(type);
}

std::optional<ir::Values> declared_shape(Elaborator& e, const ast::Type& type, const Scope& scope) {
  ir::Values shape;
  for (const ast::ExprPtr& size : type.sizes) {
    if (unbound_name(e, *size, scope) != nullptr) return std::nullopt;
    shape.push_back(as_size(e, evaluate(e, *size, scope), "a size"));
  }
  return shape;
}

Value annotate(Elaborator& e, const Value& value, const ast::Type& type, Scope& scope, std::string_view name,
               Fit fit) {
  if (value.is_none()) return value;
  if (is_list_type(type)) {
    length_of(e, value, fmt::format("`{}`", name));
    return type.sizes.empty() ? value : fit_shape(e, value, type, scope, name, Fit::Exact);
  }
  if (type.fields.empty()) {
    return map_fields(e, {value}, [&](const std::vector<Value>& part) {
      return fit_shape(e, fit_element(e, part[0], type, name), type, scope, name, fit);
    });
  }
  if (value.record() == nullptr) refuse(e, "type-mismatch", value, type, name, "write it as `{name: value}`");
  Record record = *value.record();
  for (const ast::Type::Field& field : type.fields) {
    const Value* part = record.find(field.name);
    if (part == nullptr)
      refuse(e, "type-mismatch", value, type, name, fmt::format("it has no field `{}`", field.name));
    record.set(field.name, annotate(e, *part, field.type, scope, fmt::format("{}.{}", name, field.name),
                                    type.sizes.empty() ? fit : Fit::Leading));
  }
  return fit_shape(e, record, type, scope, name, fit);
}

}  // namespace bnm::elaborate
