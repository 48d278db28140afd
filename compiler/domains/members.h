// What the declared kinds share: a body of definitions and functions.
#pragma once

#include "compiler/elaborate/calls.h"

namespace bnm::domains {

using elaborate::Arguments;
using elaborate::Elaborator;
using elaborate::Record;
using elaborate::Scope;
using elaborate::Value;

using Members = std::vector<const ast::Statement*>;

// `scope` as the body of the declaration sees it.
Scope within(const ast::Declaration& declaration, Scope scope);

// The one member of this type. `example` shows it, for the error if there is none.
template <class Node>
const ast::Statement& only_member(Elaborator& e, const ast::Statement& declaration, std::string_view example);

// The members that run as statements, in order: all but functions, `support` and `stimulus`.
Members runnable_members(const ast::Declaration& declaration);
// Those of them that `expr` needs, directly or not.
Members needed_by(const ast::Declaration& declaration, const ast::Expr& expr);
Scope run_members(Elaborator& e, const Members& members, Scope scope);

// The names of its parameters and members.
std::vector<std::string> declared_names(const ast::Declaration& declaration);
bool has_function(const ast::Declaration& declaration, std::string_view name);

// The space that a `support` or `stimulus` names. A user's variable `counts` does not hide the stdlib's.
struct Space {
  Value value;
  int rank;
};
Space evaluate_space(Elaborator& e, const ast::Declaration& declaration, const ast::Expr& expr,
                     const Scope& scope);

template <class Node>
const ast::Statement& only_member(Elaborator& e, const ast::Statement& declaration,
                                  std::string_view example) {
  const ast::Statement* found = nullptr;
  for (const ast::Statement& member : declaration.as<ast::Declaration>()->members) {
    if (member.as<Node>() == nullptr) continue;
    const Elaborator::At at(e, member.span);
    if (found != nullptr)
      e.fail("duplicate-name", fmt::format("`{}` says this twice", declaration.name), "keep one");
    found = &member;
  }
  if (found != nullptr) return *found;
  const Elaborator::At at(e, declaration.name_span);
  e.fail("missing-member",
         fmt::format("`{}` has no `{}` line", declaration.name, example.substr(0, example.find(' '))),
         fmt::format("add one, such as `{}`", example));
}

}  // namespace bnm::domains
