#include "compiler/ir/ir.h"

#include <bit>
#include <unordered_set>

namespace bnm::ir {
namespace {

bool is_constant(const Value* value, Scalar scalar) {
  return value->is(Code::Constant) && value->scalar == scalar;
}

}  // namespace

bool Block::encloses(const Block* inner) const {
  while (inner != nullptr && inner->depth > depth) inner = inner->parent;
  return inner == this;
}

std::optional<std::int64_t> constant_int(const Value* value) {
  return is_constant(value, Scalar::Int) ? std::optional(value->op->bits) : std::nullopt;
}

std::optional<double> constant_real(const Value* value) {
  return is_constant(value, Scalar::Real) ? std::optional(std::bit_cast<double>(value->op->bits))
                                          : std::nullopt;
}

std::optional<bool> constant_bool(const Value* value) {
  return is_constant(value, Scalar::Bool) ? std::optional(value->op->bits != 0) : std::nullopt;
}

void walk(const Block& block, const std::function<void(Op&)>& visit) {
  for (Op* op : block.ops) {
    visit(*op);
    for (const Block* inner : op->blocks) walk(*inner, visit);
  }
}

Values free_values(const Op& op) {
  Values found;
  std::unordered_set<const Value*> seen(op.results.begin(), op.results.end());
  const auto use = [&](const Values& values) {
    for (Value* value : values) {
      if (seen.insert(value).second) found.push_back(value);
      for (Value* size : value->shape) {
        if (seen.insert(size).second) found.push_back(size);
      }
    }
  };
  const std::function<void(const Op&)> visit = [&](const Op& current) {
    use(current.operands);
    for (const Block* block : current.blocks) {
      seen.insert(block->parameters.begin(), block->parameters.end());
      for (const Op* inner : block->ops) {
        seen.insert(inner->results.begin(), inner->results.end());
        visit(*inner);
      }
      use(block->yields);
    }
    use(current.results);
  };
  visit(op);
  return found;
}

}  // namespace bnm::ir
