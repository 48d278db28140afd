#include "compiler/domains/population.h"

#include <algorithm>

#include "compiler/domains/distribution.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/definitions.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/operators.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

constexpr std::string_view kResponse = "response";

// The names that depend on the stimulus, through definitions, assignments and the population's functions.
ast::Names stimulus_dependent(const ast::Declaration& declaration, const std::string& stimulus) {
  ast::Names names{stimulus, std::string(kResponse)};
  for (std::size_t before = 0; before != names.size();) {
    before = names.size();
    for (const ast::Statement& member : declaration.members) {
      if (std::ranges::none_of(ast::free_names(member),
                               [&](const std::string& name) { return names.contains(name); }))
        continue;
      ast::Effects effects;
      add_effects(member, effects);
      names.merge(effects.assigned);
    }
  }
  return names;
}

// What does not depend on the stimulus is evaluated once, so that a random tuning curve belongs to the
// population.
class Population : public Object {
 public:
  Population(Elaborator& e, const ast::Statement& declaration, const Scope& outer, const Arguments& arguments)
      : Object(e),
        declaration_(declaration),
        stimulus_(only_member<ast::Stimulus>(e, declaration, "stimulus s in circle(360 deg)")),
        outer_(outer),
        scope_(bind_parameters(e, syntax().parameters,
                               match_arguments(e, declaration.name, syntax().parameters, arguments),
                               within(syntax(), outer), Fit::Leading)),
        stream_(e.context.stream) {
    const ast::Names dependent = stimulus_dependent(syntax(), stimulus_.name);
    const auto is_dependent = [&](const std::string& name) { return dependent.contains(name); };
    Members fixed;
    for (const ast::Statement* member : runnable_members(syntax())) {
      if (member->name == kResponse) {
        response_ = member;
      } else {
        const bool varies =
            is_dependent(member->name) || std::ranges::any_of(ast::free_names(*member), is_dependent);
        (varies ? varying_ : fixed).push_back(member);
      }
    }
    require_response(e);
    space_ = evaluate_space(e, syntax(), *stimulus_.as<ast::Stimulus>()->space, scope_);
    scope_ = run_members(e, fixed, scope_);
  }

  [[nodiscard]] std::string kind() const override { return "population"; }
  [[nodiscard]] std::string name() const override { return declaration_.name; }
  [[nodiscard]] bool is_callable() const override { return true; }

  Value call(Elaborator& e, const Arguments& arguments) const override {
    const Argument stimulus =
        match_arguments(e, name(), std::vector<Formal>{{stimulus_.name, true}}, arguments)[0].value();
    const Specialising specialising(e, *scope_.file, declaration_.name);
    return lift(e, {{in_space(e, stimulus), space_.rank, stimulus.span}},
                [&](const std::vector<Value>& one) { return respond(e, one[0]); });
  }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names = declared_names(syntax());
    std::erase_if(
        names, [&](const std::string& name) { return !scope_.find(name) && !has_function(syntax(), name); });
    names.emplace_back("space");
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (name == "space") return space_.value;
    const std::optional<Scope::Found> found = scope_.find(name);
    return found ? *found->value : method(e, name).value();
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    return find_member_function(e, scope_, name);
  }

 private:
  [[nodiscard]] const ast::Declaration& syntax() const { return *declaration_.as<ast::Declaration>(); }

  void require_response(Elaborator& e) const {
    const ast::Definition* definition = response_ != nullptr ? response_->as<ast::Definition>() : nullptr;
    if (definition != nullptr && definition->kind == ast::Definition::Kind::Draw) return;
    const Elaborator::At at(e, response_ != nullptr ? response_->span : declaration_.name_span);
    e.fail("missing-member", fmt::format("`{}` has no `response ~` line", name()),
           "add one, such as `response ~ Poisson(rate * 100 ms)`");
  }

  // The stimulus with the space's dimension.
  Value in_space(Elaborator& e, const Argument& stimulus) const {
    const Elaborator::At at(e, stimulus.span.source != nullptr ? stimulus.span : e.context.blame);
    const elaborate::Tensor& given = as_number(e, stimulus.value, "a stimulus");
    const Value* bound = space_.value.record()->find("hi");
    if (given.rank() < space_.rank) {
      e.fail("shape-mismatch",
             fmt::format("a stimulus of `{}` is a vector, but this is {}", name(), describe(given)),
             "write it as `[x, y]`");
    }
    if (bound == nullptr || bound->tensor() == nullptr) return given;
    return in_common(e, given, bound->tensor()->with(e.ir.constant(bound->tensor()->data->scalar, 0)),
                     "give {0} to a population that encodes {1}")
        .first;
  }

  Value respond(Elaborator& e, const Value& stimulus) const {
    if (space_.value.record()->find("discrete") != nullptr)
      call_standard(e, "_require_stimulus", {space_.value, stimulus});
    const Saved stream(e.context.stream, stream_);
    const Scope scope = run_members(e, varying_, scope_.with(stimulus_.name, stimulus));
    const auto site = at_site(e, response_->site);
    Record fields = scope.since(outer_);
    std::erase_if(fields.fields, [&](const Field& field) { return !is_data(field.value, home); });
    return with_extra_fields(evaluate_distribution(e, *response_, scope), std::move(fields));
  }

  const ast::Statement& declaration_;
  const ast::Statement& stimulus_;
  const ast::Statement* response_ = nullptr;
  Members varying_;
  Scope outer_;
  Scope scope_;
  Stream stream_;
  Space space_{};
};

}  // namespace

Value make_population(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                      const Arguments& arguments) {
  return std::make_shared<Population>(e, declaration, scope, arguments);
}

}  // namespace bnm::domains
