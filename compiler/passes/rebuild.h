#pragma once

#include "compiler/ir/rewriter.h"

namespace bnm::passes {

// Replaces the main block with what a rewriter makes of it.
template <typename Rewriter, typename... Arguments>
void rebuild(ir::Module& module, Arguments&... arguments) {
  const ir::Block& old = *module.main;
  ir::Builder builder(module);
  Rewriter(builder, arguments...).splice(old);
}

}  // namespace bnm::passes
