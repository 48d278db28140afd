#include "compiler/domains/sampler.h"

#include "compiler/elaborate/control.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/statements.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

constexpr std::string_view kIteration = "iteration";
constexpr std::string_view kStats = "stats";

bool is_state(const ast::Statement& member) {
  const auto* definition = member.as<ast::Definition>();
  return definition != nullptr && definition->is_state;
}

const ast::Statements* find_phase(const ast::Declaration& syntax, std::string_view name) {
  for (const ast::Statement& member : syntax.members) {
    const auto* phase = member.as<ast::Phase>();
    if (phase != nullptr && phase->name == name) return &phase->body;
  }
  return nullptr;
}

ast::Names assigned_in(const ast::Statements* phase) {
  ast::Effects effects;
  if (phase != nullptr) add_effects(*phase, effects);
  return std::move(effects.assigned);
}

// A flat view is known by its density.
const Object* identity_of(const Value& model) {
  const Value* density = model.record() != nullptr ? model.record()->find("logp") : &model;
  return density != nullptr ? density->object() : nullptr;
}

// What stays the same along a chain.
struct Kernel {
  const ast::Statement* declaration;
  Scope scope;  // With the parameters, the model and `warmup`.
  Stream stream;

  [[nodiscard]] const ast::Declaration& syntax() const { return *declaration->as<ast::Declaration>(); }

  [[nodiscard]] const Value& model() const { return *scope.find(syntax().subject).value().value; }

  // Runs the definitions. A state takes its value from `states`, or else starts anew. They and the step may
  // hide a parameter, as in `state scale = scale`.
  [[nodiscard]] Scope enter(Elaborator& e, Scope inner, const Record& states) const {
    inner = inner.behind(Scope::Barrier::Value).with(kIteration, *states.find(kIteration));
    for (const ast::Statement* member : runnable_members(syntax())) {
      if (member->as<ast::Phase>() != nullptr) continue;
      if (!is_state(*member)) {
        const Saved same_in_every_step(e.context.stream, stream);
        inner = run_statements(e, {member, 1}, inner);
        continue;
      }
      const Elaborator::At at(e, member->span);
      const Value* kept = states.find(member->name);
      const Value value = kept != nullptr ? *kept : evaluate_definition(e, *member, inner);
      inner = inner.with(member->name, value, true);
    }
    return inner;
  }

  [[nodiscard]] Record states_in(const Scope& inner) const {
    Record states;
    for (const ast::Statement& member : syntax().members) {
      if (is_state(member)) states.set(member.name, inner.latest_mutable(member.name));
    }
    return states;
  }

  // The states that only remember something of `moved`, such as the gradient there:
  // their first value reads one of those, and the step changes them but the adaptation does not.
  [[nodiscard]] ast::Names caches(ast::Names moved) const {
    const ast::Names stepped = assigned_in(find_phase(syntax(), "step"));
    const ast::Names adapted = assigned_in(find_phase(syntax(), "adapt"));
    ast::Names stale;
    for (const ast::Statement& member : syntax().members) {
      if (!is_state(member) || member.name == "x" || member.name == "z") continue;
      const bool reads = std::ranges::any_of(ast::free_names(member),
                                             [&](const std::string& name) { return moved.contains(name); });
      if (reads && stepped.contains(member.name) && !adapted.contains(member.name)) {
        stale.insert(member.name);
        moved.insert(member.name);
      }
    }
    return stale;
  }
};

class Chain : public Object {
 public:
  Chain(const Elaborator& e, std::shared_ptr<const Kernel> kernel, Record parts)
      : Object(e), kernel_(std::move(kernel)), parts_(std::move(parts)) {}

  [[nodiscard]] std::string kind() const override { return "chain"; }
  [[nodiscard]] std::string name() const override { return kernel_->declaration->name; }
  [[nodiscard]] const Record* parts() const override { return &parts_; }
  [[nodiscard]] const void* form() const override { return kernel_.get(); }

  [[nodiscard]] Value with_parts(Record parts, int new_axes) const override {
    auto changed = std::make_shared<Chain>(*this);
    changed->parts_ = std::move(parts);
    changed->axes_ += new_axes;
    return changed;
  }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names = parts_.names();
    names.insert(names.end(), {"step", "states"});
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (name == "step") return method(e, name).value();
    if (name != "states") return parts_.find(name)->is_unset() ? Record{} : *parts_.find(name);
    Record states = parts_;
    states.erase(kStats);
    return states;
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (name != "step" || axes_ != 0) return std::nullopt;
    return make_function(e, name,
                         [self = std::static_pointer_cast<const Chain>(shared_from_this())](
                             Elaborator& e, const Arguments& given) { return self->step(e, given); });
  }

 private:
  // The states, with each chain among them that samples the same model told to sample this one instead.
  [[nodiscard]] Record with_model(Record states, const std::optional<Value>& model) const {
    for (Field& state : states.fields) {
      const auto* held = dynamic_cast<const Chain*>(state.value.object());
      if (held == nullptr || identity_of(held->kernel_->model()) != identity_of(kernel_->model())) continue;
      auto told = std::make_shared<Chain>(*held);
      told->model_ = model;
      state.value = std::move(told);
    }
    return states;
  }

  // A named argument sets a state first, or gives the model for this step.
  Scope prepare(Elaborator& e, const Arguments& given) const {
    Record states = parts_;
    std::optional<Value> model = model_;
    ast::Names moved;
    for (const Argument& argument : given) {
      if (argument.name == "model") {
        model = argument.value;
        continue;
      }
      field_of(e, parts_, argument.name);
      states.set(argument.name, argument.value);
      moved.insert(argument.name);
    }
    if (model) moved.insert({"x", "z"});
    for (const std::string& stale : kernel_->caches(moved)) {
      if (!moved.contains(stale)) states.erase(stale);
    }
    const Scope scope = model ? kernel_->scope.with(kernel_->syntax().subject, *model) : kernel_->scope;
    return kernel_->enter(e, scope, with_model(std::move(states), model));
  }

  Value step(Elaborator& e, const Arguments& given) const {
    const Specialising specialising(e, *kernel_->scope.file, kernel_->declaration->name);
    const Scope before = prepare(e, given);
    const Scope after = run_statements(e, *find_phase(kernel_->syntax(), "step"), before);
    ir::Value* iteration = before.find(kIteration).value().value->tensor()->data;
    Value states = kernel_->states_in(after);
    if (const ast::Statements* adapt = find_phase(kernel_->syntax(), "adapt")) {
      ir::Value* warmup = kernel_->scope.find("warmup").value().value->tensor()->data;
      states = branch(
          e, e.ir.apply(ir::Code::Less, {iteration, warmup}),
          [&] { return kernel_->states_in(run_statements(e, *adapt, after)); }, [&] { return states; },
          "the values of a state");
    }
    Record parts = with_model(*states.record(), std::nullopt);
    Record stats = after.since(before);
    std::erase_if(stats.fields, [&](const Field& field) {
      return parts.find(field.name) != nullptr || field.value.object() != nullptr ||
             !is_data(field.value, home) ||
             std::ranges::any_of(leaves(field.value),
                                 [&](const ir::Value* leaf) { return !has_fixed_shape(leaf); });
    });
    parts.set(kIteration, plain(e.ir.apply(ir::Code::Add, {iteration, e.ir.integer(1)})));
    parts.set(kStats, std::move(stats));
    return with_parts(std::move(parts), 0);
  }

  [[nodiscard]] bool has_fixed_shape(const ir::Value* leaf) const {
    return std::ranges::all_of(leaf->shape,
                               [&](const ir::Value* size) { return size->block->encloses(home); });
  }

  std::shared_ptr<const Kernel> kernel_;
  Record parts_;                // The states, `iteration`, and as `stats` the other names of the last step.
  std::optional<Value> model_;  // In place of the kernel's, during one step of the chain that holds this one.
  int axes_ = 0;
};

class Sampler : public Object {
 public:
  Sampler(const Elaborator& e, const ast::Statement& declaration, Scope scope)
      : Object(e), declaration_(declaration), scope_(std::move(scope)) {}

  [[nodiscard]] std::string kind() const override { return "sampler"; }
  [[nodiscard]] std::string name() const override { return declaration_.name; }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names{"begin", "state_names"};
    for (const ast::Parameter& parameter : syntax().parameters) names.push_back(parameter.name);
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (name == "begin") return method(e, name).value();
    if (name != "state_names") return *scope_.find(name).value().value;
    Record names;
    for (const ast::Statement& member : syntax().members) {
      if (is_state(member)) names.set(member.name, plain(e.ir.boolean(true)));
    }
    return names;
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    if (name != "begin") return std::nullopt;
    return make_function(e, name,
                         [self = std::static_pointer_cast<const Sampler>(shared_from_this())](
                             Elaborator& e, const Arguments& given) { return self->begin(e, given); });
  }

 private:
  [[nodiscard]] const ast::Declaration& syntax() const { return *declaration_.as<ast::Declaration>(); }

  // Further named arguments replace the first values of states.
  Value begin(Elaborator& e, const Arguments& given) const {
    std::vector<Formal> formals{{"model", true}, {"warmup", false}};
    for (const ast::Statement& member : syntax().members) {
      if (is_state(member)) formals.push_back({member.name, false});
    }
    const Matched matched = match_arguments(e, "begin", formals, given);
    const Specialising specialising(e, *scope_.file, declaration_.name);
    ir::Value* warmup = matched[1] ? as_size(e, matched[1]->value, "`warmup`") : e.ir.integer(0);
    const auto kernel = std::make_shared<Kernel>(
        &declaration_, scope_.with(syntax().subject, matched[0].value().value).with("warmup", plain(warmup)),
        e.context.stream);
    Record firsts{{{std::string(kIteration), plain(e.ir.integer(0))}}};
    for (std::size_t k = 2; k < formals.size(); ++k) {
      if (matched[k]) firsts.set(formals[k].name, matched[k]->value);
    }
    Record parts = kernel->states_in(kernel->enter(e, kernel->scope, firsts));
    parts.set(kIteration, plain(e.ir.integer(0)));
    parts.set(kStats, Unset{});
    return std::make_shared<Chain>(e, kernel, std::move(parts));
  }

  const ast::Statement& declaration_;
  Scope scope_;
};

}  // namespace

Value make_sampler(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                   const Arguments& arguments) {
  const ast::Declaration& syntax = *declaration.as<ast::Declaration>();
  if (find_phase(syntax, "step") == nullptr) {
    const Elaborator::At at(e, declaration.name_span);
    e.fail("missing-member", fmt::format("`{}` has no `step`", declaration.name),
           "add `step { ... }`, which moves the state `x`");
  }
  const Matched matched = match_arguments(e, declaration.name, syntax.parameters, arguments);
  return std::make_shared<Sampler>(
      e, declaration, bind_parameters(e, syntax.parameters, matched, within(syntax, scope), Fit::Leading));
}

}  // namespace bnm::domains
