#include "compiler/passes/gather_rows.h"

#include <algorithm>
#include <vector>

#include "compiler/passes/edit.h"
#include "compiler/passes/estimate.h"

namespace bnm::passes {

using namespace ir;

namespace {

void copy_after_view(Module& module, Value* row) {
  Op* view = row->op;
  Op* copy = new_op(module, view->block, Code::Copy, {}, view->site);
  copy->operands = {take_result(module, copy, row)};
  view->block->ops.insert(std::ranges::find(view->block->ops, view) + 1, copy);
}

}  // namespace

double passes_over_row(const Op& read, const Uniformity& uniformity) {
  constexpr double kFewestPasses = 3;
  if (read.code != Code::Index || read.result()->rank() > 0) return 0;
  const Value* row = read.operands[0];
  const Block* along = read.operands[1]->block;
  if (uniformity[row] != Variation::View || along->count != row->shape.front() ||
      along->parameters.front() != read.operands[1] || !row->block->encloses(along->parent)) {
    return 0;
  }
  double passes = 1;
  for (const Block* block = read.block; block != row->block; block = block->parent) {
    if (block->role != Block::Role::Body) return 0;
    if (block != along) passes *= turns(*block->owner);
  }
  return passes >= kFewestPasses ? passes : 0;
}

void gather_rows(Module& module) {
  Values rows;
  walk(*module.main, [&](const Op& loop) {
    if (loop.loop.lanes == 1) return;
    const Uniformity uniformity(loop);
    walk(*loop.blocks.front(), [&](const Op& op) {
      if (passes_over_row(op, uniformity) > 0 && std::ranges::count(rows, op.operands[0]) == 0)
        rows.push_back(op.operands[0]);
    });
  });
  for (Value* row : rows) copy_after_view(module, row);
}

}  // namespace bnm::passes
