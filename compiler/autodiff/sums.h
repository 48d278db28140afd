#pragma once

#include "compiler/ir/ir.h"

namespace bnm::autodiff {

// Whether carry k of the loop is a running sum: each turn adds to it something that does not depend on it.
// Its adjoint is then the same in every turn. Of a fold, only the merge is looked at.
bool is_running_sum(const ir::Op& loop, int k);

}  // namespace bnm::autodiff
