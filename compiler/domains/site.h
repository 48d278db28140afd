// What a visitor sees of one `~` statement. docs/primitives.md describes the fields.
#pragma once

#include "compiler/domains/level.h"

namespace bnm::domains {

// The statement's distribution, lifted to the variable's shape. If its elements read each other, only its
// type and support mean anything.
Value distribution_of(Elaborator& e, const Level& level, const ast::Statement& statement);

Record make_site(Elaborator& e, const Level& level, const ast::Statement& statement,
                 const Value& distribution);

// The value, held to the statement's type.
Value typed(Elaborator& e, const Level& level, const ast::Statement& statement, const Value& value);

}  // namespace bnm::domains
