#include "compiler/domains/distribution.h"

#include <algorithm>

#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/draw_tags.h"
#include "compiler/elaborate/lists.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

// Every part starts with the axes that the distribution is lifted over, so it is indexed, stacked and carried
// as any record is. The part kAxes holds nothing but those axes.
constexpr std::string_view kAxes = "%axes";
constexpr std::string_view kExtras = "%extras";

// A list that was written out is kept as a record of its elements, so that they too are lifted.
constexpr std::string_view kFirstElement = "%0";

Value as_part(Elaborator& e, const Value& argument) {
  if (!is_written_out(argument)) return argument;
  Record elements;
  for (std::int64_t k = 0; k < ir::constant_int(shape_of(argument)[0]); ++k)
    elements.set(fmt::format("%{}", k), element_at(e, argument, e.ir.integer(k)));
  return elements;
}

Value as_argument(Elaborator& e, const Value& part) {
  if (part.record() == nullptr || part.record()->find(kFirstElement) == nullptr) return part;
  std::vector<Value> elements;
  for (const Field& element : part.record()->fields) elements.push_back(element.value);
  return make_list(e, std::move(elements));
}

// A column of n against a vector of n would broadcast to n by n values, where n were meant.
void refuse_column_with_vector(Elaborator& e, const std::vector<Operand>& operands) {
  const auto axes_of = [&](const Operand& operand) {
    return operand.span.in_user_code() ? broadcast_shape(e, {operand}) : ir::Values{};
  };
  for (const Operand& column : operands) {
    for (const Operand& vector : operands) {
      const ir::Values tall = axes_of(column);
      const ir::Values flat = axes_of(vector);
      if (tall.size() != 2 || flat.size() != 1 || ir::constant_int(tall[1]) != 1) continue;
      ir::Value* is_square = e.ir.apply(ir::Code::And, {e.ir.apply(ir::Code::Equal, {tall[0], flat[0]}),
                                                        e.ir.apply(ir::Code::Less, {tall[1], flat[0]})});
      constexpr std::string_view kMessage =
          "a column of shape [{0}, 1] and a vector of shape [{0}] would pair every value with every other";
      constexpr std::string_view kHint =
          "make the column a vector with `ravel`; for all pairs, write a comprehension";
      if (ir::constant_bool(is_square) == true && ir::constant_int(flat[0]))
        e.fail("shape-mismatch", fmt::format(kMessage, flat[0]->op->bits), std::string(kHint));
      e.check(e.ir.apply(ir::Code::Not, {is_square}), "shape-mismatch", fmt::format(kMessage, "{}"), kHint,
              {plain(tall[0]), plain(flat[0])});
    }
  }
}

class Distribution : public Object {
 public:
  struct Definition {
    const ast::Statement* statement;
    const ast::Expr* support;
    int support_rank;
    Scope scope;
    Context made_in;  // Whom to blame for invalid arguments.
  };

  Distribution(const Elaborator& e, std::shared_ptr<const Definition> definition, Record parts)
      : Object(e), definition_(std::move(definition)), parts_(std::move(parts)) {}

  [[nodiscard]] std::string kind() const override { return "distribution"; }
  [[nodiscard]] std::string name() const override { return definition_->statement->name; }
  [[nodiscard]] ir::Values shape() const override { return shape_of(*parts_.find(kAxes)); }
  [[nodiscard]] const Record* parts() const override { return &parts_; }
  [[nodiscard]] const void* form() const override { return definition_->statement; }

  [[nodiscard]] Value with_parts(Record parts, int new_axes) const override {
    auto changed = std::make_shared<Distribution>(*this);
    changed->parts_ = std::move(parts);
    changed->extra_axes_ += new_axes;
    return changed;
  }

  Value at(Elaborator& e, ir::Value* position) const override {
    const auto trimmed = std::make_shared<Distribution>(*this);
    if (extra_axes_ <= 0) trimmed->parts_.erase(kExtras);
    return transform(trimmed, [&](ir::Value* leaf) { return e.ir.index(leaf, position); }, -1);
  }

  [[nodiscard]] Value with_extras(Record fields) const {
    const auto extended = std::make_shared<Distribution>(*this);
    extended->parts_.set(kExtras, std::move(fields));
    extended->extra_axes_ = 0;
    return extended;
  }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names = extras().names();
    for (const std::string& own : declared_names(declaration())) names.push_back(own);
    names.emplace_back("support");
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (const Value* extra = extras().find(name)) return *extra;
    if (name == "support") return support(e);
    if (const Value* argument = parts_.find(name)) return as_argument(e, *argument);
    if (std::optional<Value> member = method(e, name)) return *member;
    return lift(e, {{shared_from_this()}}, [&](const std::vector<Value>& element) {
      return *of(element[0]).run_body(e).find(name).value().value;
    });
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (!has_function(declaration(), name)) return std::nullopt;
    return make_function(e, name,
                         [name, self = shared_from_this()](Elaborator& e, const Arguments& arguments) {
                           return of(self).call_lifted(e, name, arguments);
                         });
  }

 private:
  static const Distribution& of(const Value& value) {
    return dynamic_cast<const Distribution&>(*value.object());
  }
  [[nodiscard]] const ast::Declaration& declaration() const {
    return *definition_->statement->as<ast::Declaration>();
  }

  [[nodiscard]] const Record& extras() const {
    static const Record kNone;
    const Value* found = parts_.find(kExtras);
    return found != nullptr ? *found->record() : kNone;
  }

  // A member such as `kl` reads the other distribution's own arguments, which a population's names would
  // hide.
  static Value without_extras(const Value& value) {
    const auto* other = dynamic_cast<const Distribution*>(value.object());
    return other != nullptr ? other->with_extras({}) : value;
  }

  Scope with_arguments(Elaborator& e) const {
    Matched matched;
    for (const ast::Parameter& parameter : declaration().parameters)
      matched.emplace_back(Argument{as_argument(e, *parts_.find(parameter.name))});
    return bind_parameters(e, declaration().parameters, matched, definition_->scope, Fit::Leading);
  }

  Scope run_body(Elaborator& e) const {
    const Saved context(e.context);
    e.context.blame = definition_->made_in.blame;
    e.context.library_call = definition_->made_in.library_call;
    e.context.in_user_code = false;
    return run_members(e, runnable_members(declaration()), with_arguments(e));
  }

  // What does not differ between the elements stays a single value.
  Value support(Elaborator& e) const {
    if (shape().empty())
      return evaluate_space(e, declaration(), *definition_->support, with_arguments(e)).value;
    Record space;
    {
      ir::Block* unused = e.ir.open_body(shape()[0], {});
      space = *in_turn(e, unused, [&] { return of(at(e, unused->parameters[0])).support(e); }).record();
    }
    for (Field& part : space.fields) {
      if (in_sight(e, leaves(part.value)) &&
          (part.value.object() == nullptr || part.value.object()->home->encloses(e.ir.block())))
        continue;
      part.value = lift(e, {{shared_from_this()}}, [&](const std::vector<Value>& element) {
        return field_of(e, of(element[0]).support(e), part.name);
      });
    }
    return space;
  }

  Value call_lifted(Elaborator& e, const std::string& name, const Arguments& arguments) const {
    const Specialising specialising(e, *definition_->scope.file, name);
    std::vector<Operand> operands{{shared_from_this(), 0, definition_->made_in.blame}};
    for (const Argument& argument : arguments) {
      const int core_rank = argument.value.tensor() != nullptr ? definition_->support_rank : 0;
      operands.push_back(
          {argument.value, kind_of(argument.value) == "record" ? kWhole : core_rank, argument.span});
    }
    if (!arguments.empty()) refuse_column_with_vector(e, operands);
    const Value lifted = lift(e, operands, [&](const std::vector<Value>& elements) {
      Arguments each = arguments;
      for (std::size_t k = 0; k < each.size(); ++k) each[k].value = without_extras(elements[k + 1]);
      const Distribution& element = of(elements[0]);
      const Value result = element.call_in_support(e, name, each);
      return name == "draw" ? element.guard_discrete(e, result) : result;
    });
    const ir::Values axes = shape();
    const bool shares_rows =
        !axes.empty() && ir::constant_int(axes[0]) != 1 &&
        std::ranges::all_of(operands, [&](const Operand& operand) {
          return std::ssize(shape_of(operand.value)) - operand.core_rank <= std::ssize(axes);
        });
    return shares_rows ? with_draw_tags(lifted, parts_) : lifted;
  }

  // A user's formulas need hold only inside the support. The stdlib's test it themselves, where it costs
  // least.
  Value call_in_support(Elaborator& e, const std::string& name, const Arguments& arguments) const {
    const Value member = find_member_function(e, run_body(e), name).value();
    const auto formula = [member, arguments, context = e.context](Elaborator& e, const Arguments& /*none*/) {
      const Saved caller(e.context, context);
      return elaborate::call(e, member, arguments);
    };
    if (definition_->scope.file->source.is_stdlib) return formula(e, {});
    if (name == "draw") return call_standard(e, "_draw_in_support", {support(e), formula(e, {})});
    const bool takes_point = name == "logpdf" || name == "logcdf" || name == "logccdf";
    if (!takes_point || arguments.size() != 1 || arguments[0].value.tensor() == nullptr)
      return formula(e, {});
    return call_standard(e, fmt::format("_{}_in_support", name),
                         {support(e), arguments[0].value, make_function(e, name, formula)});
  }

  // A discrete draw jumps as its arguments move, so a derivative through it would be silently wrong.
  Value guard_discrete(Elaborator& e, const Value& drawn) const {
    if (e.context.derivatives == 0) return drawn;
    ir::Values inputs = leaves(parts_);
    std::erase_if(inputs, [](const ir::Value* leaf) { return leaf->scalar != ir::Scalar::Real; });
    const Saved site(
        e.ir.site,
        e.add_site({e.diagnostic("no-derivative",
                                 fmt::format("a draw from `{}` is discrete, so it has no derivative", name()),
                                 "put the draw inside `detach(...)` to hold it constant")}));
    return transform(drawn, [&](ir::Value* leaf) {
      return leaf->scalar == ir::Scalar::Real ? leaf : e.ir.no_derivative(leaf, inputs);
    });
  }

  std::shared_ptr<const Definition> definition_;
  Record parts_;
  int extra_axes_ = 0;  // How many of the leading axes the extra fields have too.
};

int core_rank(const ast::Parameter& parameter, const Value& argument, int support_rank) {
  if (argument.record() != nullptr || kind_of(argument) == "list") return kWhole;
  if (!parameter.type) return support_rank == 0 ? 0 : kWhole;
  return is_list_type(*parameter.type) ? kWhole : static_cast<int>(parameter.type->sizes.size());
}

// The argument with exactly the distribution's axes in front of its own.
Value spread(Elaborator& e, const Operand& argument, const ir::Values& axes) {
  if (broadcast_shape(e, {argument}).empty()) return repeat(e, as_part(e, argument.value), axes);
  const ir::Values own = shape_of(argument.value);
  ir::Values shape = axes;
  shape.insert(shape.end(), own.end() - argument.core_rank, own.end());
  return broadcast_to(e, argument.value, shape);
}

}  // namespace

Value make_distribution(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                        const Arguments& arguments) {
  const ast::Declaration& syntax = *declaration.as<ast::Declaration>();
  const ast::Expr& support =
      *only_member<ast::Support>(e, declaration, "support real").as<ast::Support>()->space;
  const Matched matched = match_arguments(e, declaration.name, syntax.parameters, arguments);
  const Scope body = within(syntax, scope);
  const Scope bound = bind_parameters(e, syntax.parameters, matched, body, Fit::Leading);
  const int support_rank = evaluate_space(e, syntax, support, bound).rank;

  std::vector<Operand> operands;
  for (std::size_t k = 0; k < matched.size(); ++k) {
    const Value& argument = *bound.find(syntax.parameters[k].name).value().value;
    operands.push_back({argument, core_rank(syntax.parameters[k], argument, support_rank),
                        matched[k].value_or(Argument{}).span});
  }
  refuse_column_with_vector(e, operands);
  const ir::Values axes = broadcast_shape(e, operands);
  Record parts{{{std::string(kAxes), plain(e.ir.fill(e.ir.boolean(true), axes))}}};
  for (std::size_t k = 0; k < operands.size(); ++k)
    parts.set(syntax.parameters[k].name, spread(e, operands[k], axes));
  return std::make_shared<Distribution>(
      e, std::make_shared<Distribution::Definition>(&declaration, &support, support_rank, body, e.context),
      std::move(parts));
}

Value with_extra_fields(const Value& distribution, Record fields) {
  const auto* known = dynamic_cast<const Distribution*>(distribution.object());
  return known != nullptr ? known->with_extras(std::move(fields)) : distribution;
}

}  // namespace bnm::domains
