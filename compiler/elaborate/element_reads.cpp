#include "compiler/elaborate/element_reads.h"

#include <algorithm>

namespace bnm::elaborate {

bool Reads::covers(const Reads& other) const {
  return !is_wide && !other.is_wide && std::ranges::includes(positions, other.positions);
}

void Reads::add(const Reads& other) {
  positions.insert(other.positions.begin(), other.positions.end());
  is_wide = is_wide || other.is_wide;
  has_x = has_x || other.has_x;
}

bool ElementReads::is_element(const ir::Op& op) const {
  return op.code == ir::Code::Index && op.operands[0] == function_.parameters.end()[-2];
}

Reads ElementReads::of(const ir::Value* value) {
  if (!function_.encloses(value->block)) return {};
  if (value->op != nullptr) return of(*value->op);
  const ir::Values& parameters = value->block->parameters;
  if (value->block != &function_) return {.is_wide = value != parameters.front()};
  return {.is_wide = value == parameters.end()[-2], .has_x = value == parameters.back()};
}

const Reads& ElementReads::of(const ir::Op& op) {
  if (const auto found = known_.find(&op); found != known_.end()) return found->second;
  Reads reads = find(op);
  return known_.emplace(&op, std::move(reads)).first->second;
}

Reads ElementReads::find(const ir::Op& op) {
  if (is_element(op)) return {.positions = {op.operands[1]}, .is_wide = of(op.operands[1]).has_any()};
  Reads reads;
  if (op.code != ir::Code::If) {
    for (const ir::Value* value : ir::free_values(op)) reads.add(of(value));
    return reads;
  }
  reads = of(op.operands.front());
  for (const ir::Block* branch : op.blocks) {
    for (const ir::Op* inner : branch->ops) reads.add(of(*inner));
    for (const ir::Value* value : branch->yields) reads.add(of(value));
  }
  return reads;
}

}  // namespace bnm::elaborate
