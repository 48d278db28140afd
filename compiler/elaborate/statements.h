// Runs blocks of statements, turning `mut`, `break` and `return` into values that branches and loops carry.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// The scope after the statements, none of which gives a value.
Scope run_statements(Elaborator& e, std::span<const ast::Statement> statements, const Scope& scope);
Value run_function_body(Elaborator& e, const ast::Expr& body, const Scope& scope);
Value run_value_block(Elaborator& e, const ast::Statements& statements, const Scope& scope);

// Marks the scope as an experiment's, where `report` and `expect` may stand.
Scope in_experiment(const Scope& scope);

}  // namespace bnm::elaborate
