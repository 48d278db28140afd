#include "compiler/domains/trace.h"

#include <fmt/ranges.h>

#include <ranges>

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/comprehensions.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/operators.h"
#include "compiler/elaborate/statements.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {
namespace {

using namespace elaborate;  // NOLINT(google-build-using-namespace)
using AtPositions = std::function<Value(const ir::Values&)>;

Value at_positions(Elaborator& e, Value value, std::span<ir::Value* const> positions) {
  for (ir::Value* position : positions) value = element_at(e, value, position);
  return value;
}

Value strings(Elaborator& e, const ast::Names& names) {
  return make_strings(e, {names.begin(), names.end()});
}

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

// One model, or an array of them that is run one statement at a time, so that each site is one lifted
// distribution. Every value starts with the array's axes.
struct Level {
  const ast::Declaration* syntax;
  ir::Values axes;
  AtPositions instance_at;
  std::vector<std::string> path;  // ["subject"] within `subject ~ Person()`.
  Record observed;
  ast::Names parents;    // The outer sites that its arguments depend on.
  bool is_used = false;  // Whether the outer model reads it.
  Record values;
  Record sizes;  // Those that the types of observed variables bind.
  ast::Names mutables;
  std::map<std::string, ast::Names> sources;  // The sites that each name depends on.

  [[nodiscard]] std::vector<std::string> path_to(const std::string& name) const {
    std::vector<std::string> whole = path;
    whole.push_back(name);
    return whole;
  }
  [[nodiscard]] std::string qualified(const std::string& name) const {
    return fmt::format("{}", fmt::join(path_to(name), "."));
  }

  [[nodiscard]] Scope scope_at(Elaborator& e, const ir::Values& positions) const {
    Scope scope = as_model(instance_at(positions))->scope;
    for (const Field& size : sizes.fields) scope = scope.with(size.name, size.value);
    for (const Field& field : values.fields) {
      scope = scope.with(field.name, at_positions(e, field.value, positions), mutables.contains(field.name));
    }
    return scope;
  }

  // `compute` on each model of the array. It keeps what it needs, since a list is made where it is used.
  [[nodiscard]] Value for_each(Elaborator& e, const std::function<Value(const Scope&)>& compute) const {
    if (axes.empty()) return compute(scope_at(e, {}));
    return tabulate(e, axes, [&e, level = *this, compute](const ir::Values& positions) {
      return compute(level.scope_at(e, positions));
    });
  }

  // The names that a statement reads, also through the model's functions.
  [[nodiscard]] ast::Names reads(const ast::Statement& statement) const {
    ast::Names names = ast::free_names(statement);
    for (std::size_t before = 0; before != names.size();) {
      before = names.size();
      for (const ast::Statement& member : syntax->members) {
        if (member.as<ast::Function>() != nullptr && names.contains(member.name))
          names.merge(ast::free_names(member));
      }
    }
    return names;
  }

  [[nodiscard]] ast::Names sources_of(const ast::Statement& statement) const {
    ast::Names found = parents;
    for (const std::string& name : reads(statement)) {
      if (const auto known = sources.find(name); known != sources.end())
        found.insert(known->second.begin(), known->second.end());
    }
    return found;
  }

  [[nodiscard]] bool is_read(const ast::Statement& statement) const {
    return is_used || std::ranges::any_of(syntax->members, [&](const ast::Statement& member) {
             return &member >= &statement && reads(member).contains(statement.name);
           });
  }
};

class Tracer {
 public:
  Tracer(Elaborator& e, Value first, Value visit)
      : state(std::move(first)), e_(e), visit_(std::move(visit)) {}

  Record run(Level& level) {
    for (const ast::Statement& statement : level.syntax->members) {
      if (statement.as<ast::Function>() != nullptr) continue;
      const Elaborator::At at(e_, statement.span);
      if (is_random(statement)) {
        run_draw(level, statement);
      } else if (const auto* factor = statement.as<ast::Factor>()) {
        visit_factor(level, statement, level.for_each(e_, [&e = e_, factor](const Scope& scope) {
          return evaluate(e, *factor->value, scope);
        }));
      } else {
        run_other(level, statement);
      }
    }
    Record result = level.values;
    std::erase_if(result.fields, [&](const Field& field) {
      return leaves(field.value).empty() || field.value.object() != nullptr;
    });
    return result;
  }

  Value state;

 private:
  // The visitor runs with the statement to blame.
  Value visit(const Level& level, const ast::Statement& statement, const std::string& name, Record site) {
    site.set("name", make_string(e_, level.qualified(name)));
    site.set("parents", strings(e_, level.sources_of(statement)));
    const auto site_stream = at_site(e_, statement.site);
    const Value result = call_with(e_, visit_, {state, site});
    state = field_of(e_, result, "state");
    const Value* value = result.record()->find("value");
    return value != nullptr ? *value : Value{};
  }

  void visit_factor(const Level& level, const ast::Statement& statement, const Value& value) {
    const elaborate::Tensor term = arithmetic_operand(e_, as_number(e_, value, "a factor"), Kind::Real);
    require_plain(e_, term, "a factor");
    visit(level, statement, fmt::format("factor on line {}", statement.span.line),
          Record{{{"factor", term}}});
  }

  void run_other(Level& level, const ast::Statement& statement) {
    ast::Effects effects;
    add_effects(statement, effects);
    const ast::Names sources = level.sources_of(statement);
    const auto* definition = statement.as<ast::Definition>();
    const bool defines = definition != nullptr || statement.as<ast::Declaration>() != nullptr;
    if (definition != nullptr && definition->kind == ast::Definition::Kind::Mutable)
      level.mutables.insert(statement.name);
    std::erase_if(effects.assigned, [&](const std::string& name) {
      return name != ast::kFactors && !level.mutables.contains(name) && !(defines && name == statement.name);
    });
    const Value changed =
        level.for_each(e_, [&e = e_, &statement, names = effects.assigned](const Scope& scope) {
          const Scope after =
              run_statements(e, {&statement, 1}, scope.with(ast::kFactors, plain(e.ir.real(0)), true));
          Record values;
          for (const std::string& name : names) values.set(name, *after.find(name).value().value);
          return values;
        });
    for (const std::string& name : effects.assigned) {
      if (name == ast::kFactors) {
        visit_factor(level, statement, field_of(e_, changed, name));
      } else {
        level.values.set(name, field_of(e_, changed, name));
        level.sources[name].insert(sources.begin(), sources.end());
      }
    }
  }

  // The statement's distribution, lifted to the variable's shape. Its elements may read `value`.
  static Value distribution_of(Elaborator& e, Level level, const ast::Statement& statement,
                               const Value& value) {
    if (!value.is_none()) level.values.set(statement.name, value);
    return level.for_each(
        e, [&e, &statement](const Scope& scope) { return evaluate_distribution(e, statement, scope); });
  }

  static Value draw_of(Elaborator& e, const Level& level, const ast::Statement& statement) {
    return level.for_each(e,
                          [&e, &statement](Scope scope) { return evaluate_definition(e, statement, scope); });
  }

  void run_draw(Level& level, const ast::Statement& statement) {
    if (level.values.find(statement.name) != nullptr) {
      e_.fail("duplicate-name", fmt::format("`{}` is already defined", statement.name),
              "to add to the log density, use `factor`");
    }
    const ast::Definition& definition = *statement.as<ast::Definition>();
    const bool uses_itself =
        !definition.binders.empty() && ast::free_names(*definition.value).contains(statement.name);
    bind_sizes(level, statement);
    // An array that reads its own elements needs their type before it has a distribution.
    const Value blank = uses_itself ? blank_like_draw(level, statement) : Value{};
    const Value distribution = distribution_of(e_, level, statement, blank);
    if (run_nested(level, statement, distribution)) return;

    const Value* observed = level.observed.find(statement.name);
    const auto function = [&](const std::string& name, Native body) {
      return Field{name, make_function(e_, name, std::move(body))};
    };
    const Value value = visit(
        level, statement, statement.name,
        Record{{
            {"distribution", distribution},
            {"observed", observed != nullptr ? *observed : Value{}},
            {"has_missing", plain(e_.ir.boolean(observed != nullptr && observed->tensor() != nullptr &&
                                                observed->tensor()->may_be_missing))},
            {"uses_itself", plain(e_.ir.boolean(uses_itself))},
            {"is_read", plain(e_.ir.boolean(level.is_read(statement)))},
            function("draw", [level, &statement](Elaborator& e,
                                                 const Arguments&) { return draw_of(e, level, statement); }),
            function("at",
                     [level, &statement, distribution, uses_itself](Elaborator& e, const Arguments& given) {
                       return uses_itself ? distribution_of(e, level, statement, given.at(0).value)
                                          : distribution;
                     }),
            function("example",
                     [level, &statement, distribution](Elaborator& e, const Arguments&) {
                       return example(e, level, statement, distribution);
                     }),
            function("get",
                     [path = level.path_to(statement.name)](Elaborator& e, const Arguments& given) {
                       Value found = given.at(0).value;
                       for (const std::string& name : path) found = field_of(e, found, name);
                       return found;
                     }),
            function("put",
                     [path = level.path_to(statement.name)](Elaborator& e, const Arguments& given) {
                       return put(as_record(e, given.at(0).value, "what a site is put in"), path,
                                  given.at(1).value);
                     }),
            function("require_like",
                     [&statement, seen = observed != nullptr ? *observed : Value{}](Elaborator& e,
                                                                                    const Arguments& given) {
                       require_like(e, statement.name, as_tensor(e, given.at(0).value, "a variable"), seen);
                       return Value{};
                     }),
            function("typed",
                     [level, &statement](Elaborator& e, const Arguments& given) {
                       return typed(e, level, statement, given.at(0).value);
                     }),
        }});
    level.values.set(statement.name, typed(e_, level, statement, value));
    level.sources[statement.name] = {level.qualified(statement.name)};
  }

  // `y: real[N] ~ D` takes N from what is observed.
  void bind_sizes(Level& level, const ast::Statement& statement) {
    const std::optional<ast::Type>& type = statement.as<ast::Definition>()->type;
    const Value* observed = level.observed.find(statement.name);
    if (!type || observed == nullptr || !level.axes.empty()) return;
    const Scope before = level.scope_at(e_, {});
    if (declared_shape(e_, *type, before)) return;
    Scope after = before;
    annotate(e_, *observed, *type, after, statement.name, Fit::Exact);
    for (const Field& size : after.since(before).fields) level.sizes.set(size.name, size.value);
  }

  // Zeros of the variable's type. A distribution that cannot be drawn from has only the statement's to go by.
  static Value example(Elaborator& e, const Level& level, const ast::Statement& statement,
                       const Value& distribution) {
    Value drawn;
    try {
      const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
      drawn = draw_of(e, level, statement);
    } catch (const CompileError& error) {
      if (error.diagnostic.code != "invalid-argument" && error.diagnostic.code != "unknown-field") throw;
      const elaborate::Tensor zero{.data = e.ir.real(0), .fits_any_dimension = true};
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
    return Record{
        {{"value", widen(e, Unset{}, drawn, "the draws")}, {"can_draw", plain(e.ir.boolean(true))}}};
  }

  static Value typed(Elaborator& e, const Level& level, const ast::Statement& statement, const Value& value) {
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

  Value blank_like_draw(const Level& level, const ast::Statement& statement) {
    const Value* observed = level.observed.find(statement.name);
    if (observed != nullptr && observed->tensor() != nullptr && !observed->tensor()->may_be_missing)
      return *observed;
    Value drawn;
    {
      const ir::Builder::Inside unused(e_.ir, e_.ir.open(ir::Block::Role::Branch));
      drawn = draw_of(e_, level, statement);
    }
    // Ones, since they are valid arguments of more distributions than zeros are. Only types and supports are
    // read.
    return transform(widen(e_, Unset{}, drawn, "the elements of an array"), [&](ir::Value* leaf) {
      return e_.ir.fill(leaf->scalar == ir::Scalar::Real ? e_.ir.real(1) : e_.ir.constant(leaf->scalar, 0),
                        leaf->shape);
    });
  }

  // `x ~ Model()` and `x[i in r] ~ Model(i)`.
  bool run_nested(Level& level, const ast::Statement& statement, const Value& models) {
    Value first = models;
    ir::Values axes;
    {
      const ir::Builder::Inside unused(e_.ir, e_.ir.open(ir::Block::Role::Branch));
      for (; kind_of(first) == "list"; first = element_at(e_, first, e_.ir.integer(0)))
        axes.push_back(shape_of(first)[0]);
    }
    const ModelInstance* example = as_model(first);
    if (example == nullptr) return false;
    Level inner{
        .syntax = example->declaration->as<ast::Declaration>(),
        .axes = axes,
        .instance_at = [&e = e_,
                        models](const ir::Values& positions) { return at_positions(e, models, positions); },
        .path = level.path_to(statement.name),
        .parents = level.sources_of(statement),
        .is_used = level.is_read(statement)};
    for (const std::string& name : example->observed.names()) {
      inner.observed.set(name, tabulate(e_, axes, [&](const ir::Values& positions) {
                           return *as_model(inner.instance_at(positions))->observed.find(name);
                         }));
    }
    if (const Value* outer = level.observed.find(statement.name)) {
      for (const Field& field : as_record(e_, *outer, "what is observed of a model").fields) {
        if (std::ranges::none_of(inner.syntax->members, [&](const ast::Statement& member) {
              return is_random(member) && member.name == field.name;
            })) {
          e_.fail("unknown-field",
                  fmt::format("`{}` has no random variable `{}`", example->declaration->name, field.name),
                  "only a name defined with `~` can be observed");
        }
        inner.observed.set(field.name, field.value);
      }
    }
    const auto site = at_site(e_, statement.site);
    level.values.set(statement.name, run(inner));
    ast::Names& sources = level.sources[statement.name];
    for (const auto& entry : inner.sources) sources.insert(entry.second.begin(), entry.second.end());
    return true;
  }

  Elaborator& e_;
  Value visit_;
};

}  // namespace

bool is_random(const ast::Statement& member) {
  const auto* definition = member.as<ast::Definition>();
  return definition != nullptr && definition->kind == ast::Definition::Kind::Draw;
}

Value trace(Elaborator& e, const Value& model, const Value& state, const Value& visit) {
  const ModelInstance& instance = *as_model(model);
  const Specialising specialising(e, *instance.scope.file, instance.declaration->name);
  Level level{.syntax = instance.declaration->as<ast::Declaration>(),
              .instance_at = [model](const ir::Values&) { return model; },
              .observed = instance.observed};
  Tracer tracer(e, state, visit);
  Record values = tracer.run(level);
  Record parents;
  for (const std::string& name : values.names()) parents.set(name, strings(e, level.sources[name]));
  return Record{{{"state", tracer.state}, {"values", std::move(values)}, {"parents", std::move(parents)}}};
}

}  // namespace bnm::domains
