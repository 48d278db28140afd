#include "compiler/domains/members.h"

#include <algorithm>
#include <ranges>

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/globals.h"
#include "compiler/elaborate/statements.h"
#include "compiler/syntax/walk.h"

namespace bnm::domains {

Scope within(const ast::Declaration& declaration, Scope scope) {
  scope.members = &declaration.members;
  scope.member_scope = nullptr;
  return scope;
}

Members runnable_members(const ast::Declaration& declaration) {
  Members members;
  for (const ast::Statement& member : declaration.members) {
    if (member.as<ast::Function>() == nullptr && member.as<ast::Support>() == nullptr &&
        member.as<ast::Stimulus>() == nullptr) {
      members.push_back(&member);
    }
  }
  return members;
}

Members needed_by(const ast::Declaration& declaration, const ast::Expr& expr) {
  ast::Names needed = ast::free_names(expr);
  Members members;
  const Members runnable = runnable_members(declaration);
  for (const ast::Statement* member : std::views::reverse(runnable)) {
    if (!needed.contains(member->name)) continue;
    needed.merge(ast::free_names(*member));
    members.insert(members.begin(), member);
  }
  return members;
}

Scope run_members(Elaborator& e, const Members& members, Scope scope) {
  for (const ast::Statement* member : members) scope = run_statements(e, {member, 1}, scope);
  return scope;
}

std::vector<std::string> declared_names(const ast::Declaration& declaration) {
  std::vector<std::string> names;
  for (const ast::Parameter& parameter : declaration.parameters) names.push_back(parameter.name);
  for (const ast::Statement& member : declaration.members) {
    if (!member.name.empty() && std::ranges::find(names, member.name) == names.end())
      names.push_back(member.name);
  }
  return names;
}

bool has_function(const ast::Declaration& declaration, std::string_view name) {
  return std::ranges::any_of(declaration.members, [&](const ast::Statement& member) {
    return member.name == name && member.as<ast::Function>() != nullptr;
  });
}

Space evaluate_space(Elaborator& e, const ast::Declaration& declaration, const ast::Expr& expr,
                     const Scope& scope) {
  const Elaborator::At at(e, expr.span);
  const auto* name = expr.as<ast::Name>();
  const Members needed = needed_by(declaration, expr);
  const std::optional<Value> standard = name != nullptr && needed.empty() && !scope.find(name->name)
                                            ? find_standard(e, name->name)
                                            : std::nullopt;
  const Value space = standard && standard->record() != nullptr
                          ? *standard
                          : evaluate(e, expr, run_members(e, needed, scope));
  const Value* rank = space.record() != nullptr ? space.record()->find("rank") : nullptr;
  if (rank == nullptr) {
    e.fail("type-mismatch", fmt::format("a space is needed here, but this is {}", describe(space)),
           "spaces are `real`, `positive`, `interval(a, b)`, `circle(period)`, `counts`, `finite(n)` and the "
           "like");
  }
  return {space, static_cast<int>(std::clamp<std::int64_t>(as_constant_int(e, *rank, "the rank of a space"),
                                                           0, elaborate::kWhole))};
}

}  // namespace bnm::domains
