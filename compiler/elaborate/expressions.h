#pragma once

#include "compiler/elaborate/indexing.h"

namespace bnm::elaborate {

Value evaluate(Elaborator& e, const ast::Expr& expr, const Scope& scope);
// Likewise, but a deferred value stays so.
Value evaluate_lazily(Elaborator& e, const ast::Expr& expr, const Scope& scope);
Subscripts evaluate(Elaborator& e, const std::vector<ast::Subscript>& subscripts, const Scope& scope);

// Moves the stream to a site for its lifetime.
Saved<std::uint64_t> at_site(Elaborator& e, std::uint64_t site);

}  // namespace bnm::elaborate
