#include "compiler/elaborate/influence.h"

#include <algorithm>
#include <utility>

namespace bnm::elaborate {

Influence::Influence(const ir::Block& function)
    : found_(function.parameters.begin(), function.parameters.end()) {
  for (std::size_t before = 0; std::exchange(before, found_.size()) != found_.size();)
    ir::walk(function, [&](const ir::Op& op) { spread(op); });
}

bool Influence::any(std::span<ir::Value* const> values) const {
  return std::ranges::any_of(values, [&](const ir::Value* value) { return has(value); });
}

bool Influence::sizes_any(const ir::Values& values) const {
  return std::ranges::any_of(values, [&](const ir::Value* value) { return any(value->shape); });
}

bool Influence::steers(const ir::Op& op) const {
  return has(op.operands.front()) || (op.loop.conditional && has(op.results.front()));
}

void Influence::add_if(bool depends, const ir::Value* value) {
  if (depends || any(value->shape)) found_.insert(value);
}

void Influence::spread(const ir::Op& op) {
  const bool is_control = op.code == ir::Code::Loop || op.code == ir::Code::If;
  const bool all = is_control ? steers(op) : any(op.operands);
  for (const ir::Value* result : op.results) add_if(all, result);
  if (!is_control) return;
  const ir::Block& first = *op.blocks.front();
  for (const ir::Block* block : op.blocks) {
    for (std::size_t k = 0; k < block->yields.size(); ++k) add_if(has(block->yields[k]), op.results[k]);
  }
  for (int k = 0; k < op.loop.carries; ++k) {
    add_if(has(op.operands[k + 1]), op.results[k]);
    add_if(has(op.results[k]), first.parameters[k + 1]);
  }
  for (int k = 1; k <= op.loop.appends; ++k)
    add_if(has(first.yields.end()[-k]->shape.front()), op.results.end()[-k]);
  if (op.code == ir::Code::Loop) add_if(all, first.parameters.front());
}

}  // namespace bnm::elaborate
