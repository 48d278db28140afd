#include "compiler/passes/flatten_branches.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/edit.h"
#include "compiler/passes/estimate.h"

namespace bnm::passes {

using namespace ir;

namespace {

constexpr double kMostCycles = 24;

bool is_cheap_branch(const Op& op) {
  const auto is_plain = [](const Block* branch) {
    return std::ranges::all_of(branch->ops, is_scalar, &Op::code);
  };
  return op.code == Code::If && std::ranges::all_of(op.blocks, is_plain) &&
         std::ranges::all_of(op.results, [](const Value* result) { return result->rank() == 0; }) &&
         cycles(*op.blocks[0]) + cycles(*op.blocks[1]) <= kMostCycles;
}

void flatten_within(Module& module, Block& block) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) flatten_within(module, *inner);
    if (!is_cheap_branch(*op)) {
      block.ops.push_back(op);
      continue;
    }
    for (const Block* branch : op->blocks) {
      for (Op* inner : branch->ops) relink(*block.ops.emplace_back(inner), &block);
    }
    for (std::size_t k = 0; k < op->results.size(); ++k) {
      const Values operands{op->operands.front(), op->blocks[0]->yields[k], op->blocks[1]->yields[k]};
      take_result(module, block.ops.emplace_back(new_op(module, &block, Code::Select, operands, op->site)),
                  op->results[k]);
    }
  }
}

}  // namespace

void flatten_branches(Module& module) { flatten_within(module, *module.main); }

}  // namespace bnm::passes
