#pragma once

#include "compiler/ir/rewriter.h"
#include "compiler/support/saved.h"

namespace bnm::passes {

// Replaces the main block with what a rewriter makes of it.
template <typename Rewriter, typename... Arguments>
void rebuild(ir::Module& module, Arguments&... arguments) {
  const ir::Block& old = *module.main;
  ir::Builder builder(module);
  Rewriter(builder, arguments...).splice(old);
}

// What a rewriter makes of a Function block that belongs to no operation.
template <typename Rewriter>
ir::Block* rebuild_function(ir::Builder& builder, const ir::Block& old) {
  ir::Block* function = builder.open(ir::Block::Role::Function, old.parameters);
  const ir::Builder::Inside inside(builder, function);
  const Saved site(builder.site);
  function->yields = Rewriter(builder).splice(old, function->parameters);
  return function;
}

inline ir::Values joined(ir::Values first, std::span<ir::Value* const> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

// What `change` gives if the condition holds, and otherwise `values`.
template <typename Change>
ir::Values when(ir::Builder& builder, ir::Value* condition, const ir::Values& values, const Change& change) {
  if (ir::constant_bool(condition) == true) return change();
  ir::Block* then = builder.open(ir::Block::Role::Branch);
  {
    const ir::Builder::Inside inside(builder, then);
    then->yields = change();
  }
  ir::Block* otherwise = builder.open(ir::Block::Role::Branch);
  otherwise->yields = values;
  return builder.branch(condition, then, otherwise);
}

}  // namespace bnm::passes
