// `experiment`, and what it hands to the host: reports, plots and expectations.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

// Gives the scope in which its statements run.
Scope start_experiment(Elaborator& e, const ast::Statement& experiment);
// Also a `plot`.
void report(Elaborator& e, const ast::Statement& statement, const Value& value, const Scope& scope);
void expect(Elaborator& e, const ast::Statement& statement, const Scope& scope);

}  // namespace bnm::domains
