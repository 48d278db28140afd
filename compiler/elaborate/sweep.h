#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// A record with one array for each binder and each name of the body.
Value evaluate_sweep(Elaborator& e, const ast::Sweep& sweep, const Scope& scope);

}  // namespace bnm::elaborate
