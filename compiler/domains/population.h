// `population`: a function from a stimulus to the distribution of a response.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

Value make_population(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                      const Arguments& arguments);

}  // namespace bnm::domains
