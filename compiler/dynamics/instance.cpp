#include "compiler/dynamics/instance.h"

#include "compiler/dynamics/simulation.h"
#include "compiler/elaborate/globals.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using DeclarationKind = ast::Declaration::Kind;

class Instance : public Object {
 public:
  Instance(const Elaborator& e, Origin what, Scope with_arguments)
      : Object(e), origin(std::move(what)), arguments(std::move(with_arguments)) {}

  [[nodiscard]] std::string kind() const override {
    if (syntax().kind == DeclarationKind::Circuit) return "circuit";
    return syntax().kind == DeclarationKind::Neuron ? "neuron" : "synapse";
  }
  [[nodiscard]] std::string name() const override { return origin.declaration->name; }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names;
    for (const ast::Parameter& parameter : syntax().parameters) names.push_back(parameter.name);
    if (syntax().kind == DeclarationKind::Synapse) return names;
    for (const ast::Statement& member : syntax().members) {
      const bool is_field = member.as<ast::Definition>() != nullptr || member.as<ast::Function>() != nullptr;
      if (is_field && std::ranges::find(names, member.name) == names.end()) names.push_back(member.name);
    }
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (std::ranges::count(syntax().parameters, name, &ast::Parameter::name) > 0)
      return argument_of(shared_from_this(), name);
    return constant_member(e, shared_from_this(), name);
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (name != "_simulate" && name != "_vector_field") return std::nullopt;
    return make_function(e, name, [self = shared_from_this(), name](Elaborator& e, const Arguments& plan) {
      return (name == "_simulate" ? simulate : vector_field)(e, self, *plan[0].value.record());
    });
  }

  Origin origin;
  Scope arguments;

 private:
  [[nodiscard]] const ast::Declaration& syntax() const { return origin.syntax(); }
};

std::optional<Origin> declaration_named(Elaborator& e, const ast::Call& call, const File& file) {
  const auto* name = call.callee->as<ast::Name>();
  if (name == nullptr) return std::nullopt;
  std::optional<Global> global = Library::find_own(file, name->name);
  if (!global) global = e.library.find_standard(name->name, file.source.is_stdlib);
  const auto* declaration = global ? global->statement->as<ast::Declaration>() : nullptr;
  if (declaration == nullptr || declaration->kind < DeclarationKind::Neuron) return std::nullopt;
  return Origin{global->statement, Scope(*global->file), &call};
}

}  // namespace

Value make_instance(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                    const Arguments& arguments) {
  const std::vector<ast::Parameter>& parameters = declaration.as<ast::Declaration>()->parameters;
  const Matched matched = match_arguments(e, declaration.name, parameters, arguments);
  return std::make_shared<Instance>(e, Origin{&declaration, scope},
                                    bind_parameters(e, parameters, matched, scope, Fit::Leading));
}

std::optional<Origin> origin_of(const Value& instance) {
  const auto* made = dynamic_cast<const Instance*>(instance.object());
  if (made == nullptr) return std::nullopt;
  Origin origin = made->origin;
  origin.instance = instance;
  return origin;
}

std::optional<Origin> declaration_called(Elaborator& e, const ast::Expr& expr, Part& circuit) {
  const auto* call = expr.as<ast::Call>();
  const auto* name = call != nullptr ? call->callee->as<ast::Name>() : nullptr;
  if (name == nullptr || circuit.scope_of(Sight::Own).find(name->name)) return std::nullopt;
  if (const Member* member = circuit.find(name->name);
      member != nullptr && member->role != Member::Role::Child)
    return std::nullopt;
  return declaration_named(e, *call, *circuit.scope_of(Sight::Own).file);
}

std::optional<Origin> base_of(Elaborator& e, const Origin& synapse, const ast::Statements& braces,
                              Part& target) {
  const ast::Expr* written = synapse.syntax().base.get();
  if (written == nullptr) return std::nullopt;
  const auto* call = written->as<ast::Call>();
  std::optional<Origin> base =
      call != nullptr ? declaration_named(e, *call, *synapse.scope.file) : std::nullopt;
  if (!base || base->syntax().kind != DeclarationKind::Synapse) {
    const Elaborator::At at(e, written->span);
    e.fail("type-mismatch", "this must call a `synapse` by its name", "write `using DeltaSynapse(1 mV)`");
  }
  base->arguments_see = static_cast<Sight>(static_cast<int>(Sight::Own) + 1);
  const bool is_replaced = std::ranges::any_of(braces, [](const ast::Statement& line) {
    ast::Effects effects;
    add_effects(line, effects);
    if (const auto* clause = line.as<ast::Clause>()) add_effects(clause->body, effects);
    return effects.assigned.contains("post");
  });
  const bool fits = std::ranges::all_of(base->syntax().members, [&](const ast::Statement& line) {
    const auto* clause = line.as<ast::Clause>();
    return clause == nullptr || std::ranges::all_of(clause->body, [&](const ast::Statement& each) {
             const auto* assignment = each.as<ast::Assignment>();
             const auto* field = assignment != nullptr && each.name == "post"
                                     ? assignment->target->as<ast::Member>()
                                     : nullptr;
             return field == nullptr || target.find(field->name) != nullptr;
           });
  });
  return is_replaced || !fits ? std::nullopt : base;
}

Value argument_of(const Value& instance, const std::string& name) {
  return *dynamic_cast<const Instance&>(*instance.object()).arguments.find(name).value().value;
}

const ast::Expr* written_argument(Elaborator& e, const ast::Statement& declaration, const ast::Call& call,
                                  const ast::Parameter& parameter) {
  Arguments places;
  for (const ast::Named& argument : call.arguments)
    places.push_back({plain(e.ir.integer(std::ssize(places))), argument.name, argument.span});
  const std::vector<ast::Parameter>& parameters = declaration.as<ast::Declaration>()->parameters;
  const std::optional<Argument> place =
      match_arguments(e, declaration.name, parameters, places)[&parameter - parameters.data()];
  return place ? call.arguments[place->value.tensor()->data->op->bits].value.get() : nullptr;
}

bool may_be_function(Elaborator& e, const Member& member, const Scope& scope) {
  if (member.role == Member::Role::Function) return true;
  if (member.role == Member::Role::Parameter) return !member.parameter->type;
  if (member.role != Member::Role::Definition) return false;
  return member.line.statement->as<ast::Definition>()->value->as<ast::Function>() != nullptr ||
         !(Library::find_own(*scope.file, member.name) || find_standard(e, member.name));
}

}  // namespace bnm::dynamics
