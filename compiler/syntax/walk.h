// Questions about a piece of syntax that need no evaluation.
#pragma once

#include <set>
#include <string>

#include "compiler/syntax/ast.h"

namespace bnm::ast {

using Names = std::set<std::string, std::less<>>;

// Whether the `f` of `f(x)` counts as read.
enum class Callees : std::uint8_t { Included, LeftOut };

// The names that it reads and does not itself bind.
Names free_names(const Expr& expr, Callees callees = Callees::Included);
Names free_names(const Statement& statement, Callees callees = Callees::Included);

// The names that it indexes, multiplies by `@`, or hands to a function such as `len` or `sum`.
Names array_names(const Statement& statement);

// Every name that a statement reads or binds, with no regard to order or scope.
struct Mentions {
  struct Use {
    const Expr* name;
    bool may_be_member;  // As `f` in `f(a)`.
  };
  std::vector<Use> uses;
  Names bound;
};
Mentions mentions(const Statement& statement);

// Of a definition: whether it is by elements, and reads its own.
bool uses_itself(const Statement& statement);

// The hidden variable to which `factor` adds.
inline constexpr std::string_view kFactors = "%factors";

// What running statements can do to the block around them.
struct Effects {
  Names assigned;  // Includes names that turn out to be new definitions.
  bool breaks = false;
  bool returns = false;
};
void add_effects(const Statement& statement, Effects& effects);
void add_effects(const Statements& statements, Effects& effects);
// Of an `if` statement or a bare block.
void add_effects(const Expr& expr, Effects& effects);

}  // namespace bnm::ast
