// Guesses at sizes and running times. They steer choices, and never decide what a program computes.
#pragma once

#include "compiler/ir/ir.h"

namespace bnm::passes {

inline constexpr double kCacheBytes = 1 << 20;  // Of one core.

// A sweep this long will take the lanes, so the loops inside it lose nothing by running in order.
inline constexpr double kWideSweep = 16;
bool is_in_wide_sweep(const ir::Block* block);
// Whether no loop is around it.
bool is_outermost(const ir::Op& op);

// Whether the size is known to within the guess that stands in for the others.
bool is_known(const ir::Value* size);

double length(const ir::Value* size);
double elements(const ir::Value* value);
double turns(const ir::Op& loop);
double multiply_adds(const ir::Op& product);

// On one lane.
double cycles(const ir::Op& op);
double cycles(const ir::Block& block);

}  // namespace bnm::passes
