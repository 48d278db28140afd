// `distribution`: members are written for one element, and lifted over arrays of arguments.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

Value make_distribution(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                        const Arguments& arguments);

// The distribution with further fields, as `code(s)` has a population's names. Anything else is left as it
// is.
Value with_extra_fields(const Value& distribution, Record fields);

}  // namespace bnm::domains
