// Equations are read as algebra, not as a recipe for rounding.
#pragma once

#include "compiler/dynamics/linearity.h"
#include "compiler/ir/builder.h"

namespace bnm::dynamics {

// Emits a Function block with these arguments, and gives its yields. On the way it multiplies by the
// reciprocal of what no parameter changes, fuses products into sums, and drops what is multiplied by a
// constant zero.
ir::Values splice_relaxed(ir::Builder& builder, const ir::Block& function, const ir::Values& arguments);

// Emits step(states) in that way. Each x + dt * slope first joins the loop that makes the slope, so that dt
// can join the equation's own constants.
ir::Values relaxed_step(ir::Builder& builder, const ir::Values& states,
                        const std::function<ir::Values(const ir::Values&)>& step);

}  // namespace bnm::dynamics
