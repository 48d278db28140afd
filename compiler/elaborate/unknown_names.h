// A function is checked where it is called. This finds the names that no call could make right.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// The uses, in the functions and declarations of the main file, of names that nothing binds.
std::vector<const ast::Expr*> unknown_names(Elaborator& e);

}  // namespace bnm::elaborate
