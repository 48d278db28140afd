// The values of `param` lines.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// The default, or what `--set` gives. Real constants become inputs, so that changing them recompiles nothing.
Value evaluate_param(Elaborator& e, const ast::Statement& statement, Scope& scope);

// `value` in the type of a param that has had the value `usual`.
Value fit_param(Elaborator& e, const ast::Statement& statement, const Value& usual, const Value& value,
                Scope& scope);

}  // namespace bnm::elaborate
