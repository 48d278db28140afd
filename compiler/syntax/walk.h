// Questions about a piece of syntax that need no evaluation.
#pragma once

#include <set>
#include <string>

#include "compiler/syntax/ast.h"

namespace bnm::ast {

using Names = std::set<std::string, std::less<>>;

// The names that it reads and does not itself bind.
Names free_names(const Expr& expr);
Names free_names(const Statement& statement);

}  // namespace bnm::ast
