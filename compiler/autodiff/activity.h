// Which values of a function need a derivative.
#pragma once

#include <unordered_set>

#include "compiler/ir/ir.h"

namespace bnm::autodiff {

using ValueSet = std::unordered_set<const ir::Value*>;

// The reals that both change smoothly with the `varied` parameters and smoothly change a yield.
// The parameter of a loop's body says whether its carry is among them.
// No change passes through the `held` values.
// Throws a CompileError if a yield depends on them through an operation that has no derivative.
ValueSet find_active(const ir::Module& module, const ir::Block& function, const ir::Values& varied,
                     const ValueSet& held = {});

bool any_active(const ValueSet& active, const ir::Values& values);

}  // namespace bnm::autodiff
