#pragma once

#include "compiler/autodiff/activity.h"

namespace bnm::autodiff {

// The values through which one row of the function's parameters could change another row of its yields:
// gathers, sums over rows and products with a matrix. With these held still, a tangent stays in the row where
// it began. `active` is what find_active gives with none held.
ValueSet find_row_mixing(const ir::Block& function, const ValueSet& active);

}  // namespace bnm::autodiff
