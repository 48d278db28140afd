// What becomes of a loop's carries from turn to turn.
#pragma once

#include "compiler/autodiff/activity.h"

namespace bnm::autodiff {

// Whether carry k of the loop is a running sum: each turn adds to it something that does not depend on it.
// Its adjoint is then the same in every turn. Of a fold, only the merge is looked at.
bool is_running_sum(const ir::Op& loop, int k);

// Whether the array is one state of an array that is changed an element or a row at a time.
bool is_updated(const ir::Value* array);

// Whether the operation is a loop with an active carry that is not a running sum. If it is a fold, reverse
// mode runs it in order.
bool needs_tape(const ir::Op& op, const ValueSet& active);

}  // namespace bnm::autodiff
