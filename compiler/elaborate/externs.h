#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// Calls the runtime's function that an `extern fn` names, with the parameters as `scope` binds them.
Value call_extern(Elaborator& e, const ast::Function& function, const Scope& scope);

}  // namespace bnm::elaborate
