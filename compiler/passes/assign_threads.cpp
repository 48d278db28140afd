#include "compiler/passes/assign_threads.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/estimate.h"

namespace bnm::passes {

using namespace ir;

namespace {

constexpr double kWorthSharing = 50'000;  // Cycles.
// Once the enclosing loops offer this many tasks, the threads are busy.
constexpr double kEnoughTasks = 16;
constexpr double kLongFold = 512, kLongInnerFold = 2048;

bool has_unknown_work(const Op& op) {
  const auto has_unknown_size = [](const Value* array) {
    return !std::ranges::all_of(array->shape, is_known);
  };
  if (op.code == Code::Product || op.code == Code::Extern)
    return std::ranges::any_of(op.operands, has_unknown_size);
  if (op.code == Code::Loop && !is_known(op.operands.front())) return true;
  return std::ranges::any_of(op.blocks, [](const Block* block) {
    return std::ranges::any_of(block->ops, [](const Op* inner) { return has_unknown_work(*inner); });
  });
}

// Sharing a fold changes the order of its terms. So where the count can decide, the work does not: that grows
// with each report that is fused into the loop.
bool is_worth_sharing(const Op& loop) {
  if (loop.loop.is_sweep && loop.block->role == Block::Role::Main) return true;
  if (loop.blocks.size() > 1 && loop.block->role == Block::Role::Main && turns(loop) >= kLongFold)
    return true;
  const auto is_light = [](const Op* op) { return op->code != Code::Loop && op->code != Code::Product; };
  if (loop.blocks.size() > 1 && loop.loop.lanes > 1 &&
      std::ranges::all_of(loop.blocks.front()->ops, is_light))
    return !is_known(loop.operands.front()) || turns(loop) >= kLongInnerFold;
  return has_unknown_work(loop) || cycles(loop) / std::sqrt(loop.loop.lanes) >= kWorthSharing;
}

void assign(const Block& block, double tasks) {
  if (tasks >= kEnoughTasks || block.role == Block::Role::Merge) return;
  for (Op* op : block.ops) {
    double own_tasks = 1;
    if (op->code == Code::Loop && op->is_parallel()) {
      const double vectors = std::ceil(turns(*op) / op->loop.lanes);
      op->loop.threads = vectors > 1 && is_worth_sharing(*op);
      if (op->loop.threads) own_tasks = vectors;
    }
    if (op->loop.lanes > 1) continue;
    for (const Block* inner : op->blocks) assign(*inner, tasks * own_tasks);
  }
}

}  // namespace

void assign_threads(Module& module) { assign(*module.main, 1); }

}  // namespace bnm::passes
