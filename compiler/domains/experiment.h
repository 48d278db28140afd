// `experiment`, and what it hands to the host: reports, plots and expectations.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

void run_experiment(Elaborator& e, const ast::Statement& experiment);
// Also a `plot`.
void report(Elaborator& e, const ast::Statement& statement, const Value& value);
void expect(Elaborator& e, const ast::Statement& statement, const Scope& scope);

}  // namespace bnm::domains
