#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// Emits a Function block in the forms that are fastest once what does not depend on its parameters has been
// hoisted: a divisor gives way to its reciprocal, and a matrix to its transpose. Results may differ by
// rounding. No derivative may be taken of them.
ir::Values splice_for_many_calls(Elaborator& e, const ir::Block& function, const ir::Values& arguments);

}  // namespace bnm::elaborate
