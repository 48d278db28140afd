#include "compiler/domains/site.h"

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

Record put(Record record, std::span<const std::string> path, const Value& value) {
  const Value* inner = record.find(path[0]);
  record.set(path[0], path.size() == 1
                          ? value
                          : put(inner != nullptr && inner->record() != nullptr ? *inner->record() : Record{},
                                path.subspan(1), value));
  return record;
}

// An observation is never broadcast, or an n by 1 column would silently make n by n terms.
void require_like(Elaborator& e, const std::string& name, const elaborate::Tensor& variable,
                  const Value& observed) {
  constexpr std::string_view kHint =
      "a variable has the shape of its distribution or its type; `y: real[N] ~ D` takes N values";
  const elaborate::Tensor* given = observed.tensor();
  const bool has_axes = given != nullptr && given->rank() == variable.rank();
  if (!has_axes || !dimensions_agree(*given, variable)) {
    e.fail(
        has_axes ? "unit-mismatch" : "shape-mismatch",
        fmt::format("`{}` is {}, but what is observed is {}", name, describe(variable), describe(observed)),
        std::string(has_axes ? "give the observation the variable's unit" : kHint));
  }
  for (int axis = 0; axis < variable.rank(); ++axis) {
    require_same_size(
        e, variable.data->shape[axis], given->data->shape[axis],
        fmt::format("`{}` has {{}} elements along axis {}, but what is observed has {{}}", name, axis),
        kHint);
  }
}

// With `value` for the elements that the statement reads of its own variable.
Value distribution_at(Elaborator& e, Level level, const ast::Statement& statement, const Value& value) {
  if (!value.is_none()) level.values.set(statement.name, value);
  return level.for_each(
      e, [&e, &statement](const Scope& scope) { return evaluate_distribution(e, statement, scope); });
}

Value draw_of(Elaborator& e, const Level& level, const ast::Statement& statement) {
  return level.for_each(e,
                        [&e, &statement](Scope scope) { return evaluate_definition(e, statement, scope); });
}

// Zeros of the variable's type. A distribution that cannot be drawn from has only the statement's to go by.
Value example(Elaborator& e, const Level& level, const ast::Statement& statement, const Value& distribution) {
  Value drawn;
  try {
    const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
    drawn = draw_of(e, level, statement);
  } catch (const CompileError& error) {
    if (error.diagnostic.code != "invalid-argument" && error.diagnostic.code != "unknown-field") throw;
    const Value support = field_of(e, distribution, "support");
    const elaborate::Tensor zero = as_record(e, support, "a support").find("discrete") != nullptr
                                       ? plain(e.ir.integer(0))
                                       : elaborate::Tensor{.data = e.ir.real(0), .fits_any_dimension = true};
    const std::optional<ast::Type>& type = statement.as<ast::Definition>()->type;
    const Value declared = level.for_each(e, [&](const Scope& scope) {
      return repeat(e, zero, type ? declared_shape(e, *type, scope).value_or(ir::Values{}) : ir::Values{});
    });
    const bool is_declared = shape_of(declared).size() > shape_of(distribution).size();
    return Record{{{"value", typed(e, level, statement,
                                   is_declared ? declared : repeat(e, zero, shape_of(distribution)))},
                   {"can_draw", plain(e.ir.boolean(false))}}};
  }
  // A size that the draw computed on the way is out of sight, so then it is drawn here.
  if (drawn.tensor() != nullptr && !in_sight(e, drawn.tensor()->data->shape))
    drawn = draw_of(e, level, statement);
  return Record{{{"value", widen(e, Unset{}, drawn, "the draws")}, {"can_draw", plain(e.ir.boolean(true))}}};
}

Value blank_like_draw(Elaborator& e, const Level& level, const ast::Statement& statement) {
  const Value* observed = level.observed.find(statement.name);
  if (observed != nullptr && observed->tensor() != nullptr && !observed->tensor()->may_be_missing)
    return *observed;
  Value drawn;
  {
    const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
    drawn = draw_of(e, level, statement);
  }
  // Ones, since they are valid arguments of more distributions than zeros are. Only types and supports are
  // read.
  return transform(widen(e, Unset{}, drawn, "the elements of an array"), [&](ir::Value* leaf) {
    return e.ir.fill(leaf->scalar == ir::Scalar::Real ? e.ir.real(1) : e.ir.constant(leaf->scalar, 0),
                     leaf->shape);
  });
}

}  // namespace

Value distribution_of(Elaborator& e, const Level& level, const ast::Statement& statement) {
  return distribution_at(e, level, statement,
                         uses_itself(statement) ? blank_like_draw(e, level, statement) : Value{});
}

Record make_site(Elaborator& e, const Level& level, const ast::Statement& statement,
                 const Value& distribution) {
  const Value* found = level.observed.find(statement.name);
  const Value observed = found != nullptr ? *found : Value{};
  const bool has_missing = observed.tensor() != nullptr && observed.tensor()->may_be_missing;
  Record site{{{"distribution", distribution},
               {"observed", observed},
               {"has_missing", plain(e.ir.boolean(has_missing))},
               {"uses_itself", plain(e.ir.boolean(uses_itself(statement)))}}};

  const auto here = std::make_shared<const Level>(level);
  const auto add = [&](const std::string& name, std::vector<Formal> formals, const Kernel& body) {
    site.set(name, make_function(e, name, [=](Elaborator& e, const Arguments& arguments) {
               std::vector<Value> given;
               for (const std::optional<Argument>& each : match_arguments(e, name, formals, arguments))
                 given.push_back(each.value().value);
               return body(given);
             }));
  };
  using Given = const std::vector<Value>&;
  add("draw", {}, [&e, &statement, here](Given) { return draw_of(e, *here, statement); });
  add("example", {},
      [&e, &statement, here, distribution](Given) { return example(e, *here, statement, distribution); });
  add("at", {{"value", true}}, [&e, &statement, here, distribution](Given given) {
    return uses_itself(statement) ? distribution_at(e, *here, statement, given[0]) : distribution;
  });
  add("typed", {{"value", true}},
      [&e, &statement, here](Given given) { return typed(e, *here, statement, given[0]); });
  add("require_like", {{"example", true}, {"value", true}}, [&e, &statement](Given given) {
    require_like(e, statement.name, as_tensor(e, given[0], "a variable"), given[1]);
    return Value{};
  });
  const std::vector<std::string> path = level.path_to(statement.name);
  add("get", {{"values", true}}, [&e, path](Given given) {
    Value value = given[0];
    for (const std::string& name : path) value = field_of(e, value, name);
    return value;
  });
  add("put", {{"record", true}, {"value", true}}, [&e, path](Given given) {
    return put(as_record(e, given[0], "what a site is put in"), path, given[1]);
  });
  return site;
}

Value typed(Elaborator& e, const Level& level, const ast::Statement& statement, const Value& value) {
  const std::optional<ast::Type>& type = statement.as<ast::Definition>()->type;
  if (!type) return value;
  if (level.axes.empty()) {
    Scope scope = level.scope_at(e, {});
    return annotate(e, value, *type, scope, statement.name, Fit::Leading);
  }
  return tabulate(e, level.axes, [&](const ir::Values& positions) {
    Scope scope = level.scope_at(e, positions);
    return annotate(e, at_positions(e, value, positions), *type, scope, statement.name, Fit::Leading);
  });
}

}  // namespace bnm::domains
