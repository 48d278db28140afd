// The limits on what a program expands to. Each of these fails at the user's innermost expression.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// Of the work so far, and its depth.
void require_within_limits(const Elaborator& e);
void require_within_limits(const Elaborator& e, const Record& record);
void require_within_limits(const Elaborator& e, const Tensor& array);

}  // namespace bnm::elaborate
