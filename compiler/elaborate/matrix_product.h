#pragma once

#include "compiler/elaborate/arrays.h"

namespace bnm::elaborate {

// `@`, by NumPy's rules: axes before the last two are broadcast.
Value matrix_product(Elaborator& e, const Operand& left, const Operand& right);

}  // namespace bnm::elaborate
