// `sampler`: states, a step and its adaptation. `begin` binds one to a model, and gives a chain that loops
// carry.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

Value make_sampler(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                   const Arguments& arguments);

}  // namespace bnm::domains
