#include "compiler/codegen/watch_plan.h"

#include <algorithm>

#include "compiler/passes/estimate.h"

namespace bnm::codegen {
namespace {

constexpr double kFewestProfiledCycles = 100;
// A bar moves smoothly with this many steps.
constexpr double kEnoughSteps = 500;

// One light pass over an array would be slowed by counting, and a `while` has no count.
bool can_count(const ir::Op& op) {
  if (op.code != ir::Code::Loop || op.loop.conditional) return false;
  const auto is_loop = [](const ir::Op* inner) { return inner->code == ir::Code::Loop; };
  return op.loop.is_sweep || !op.is_parallel() || std::ranges::any_of(op.blocks.front()->ops, is_loop);
}

void add_steps(const ir::Op& loop, double portion, double steps, ProgressPlan& plan) {
  plan[&loop].portion = portion;
  steps *= std::max(1.0, passes::turns(loop) / loop.loop.lanes);
  if (steps >= kEnoughSteps) return;
  const ir::Block& body = *loop.blocks.front();
  const double turn = passes::cycles(body);
  std::vector<const ir::Op*> long_loops;
  double total = 0;
  for (const ir::Op* op : body.ops) {
    if (!can_count(*op) || passes::cycles(*op) < turn / 20) continue;
    long_loops.push_back(op);
    total += passes::cycles(*op);
  }
  if (total < turn / 2) return;
  plan[&loop].counts_turns = long_loops.empty();
  for (const ir::Op* inner : long_loops) add_steps(*inner, passes::cycles(*inner) / total, steps, plan);
}

}  // namespace

std::vector<const ir::Op*> profiled_operations(const ir::Module& module) {
  std::vector<const ir::Op*> operations;
  ir::walk(*module.main, [&](const ir::Op& op) {
    using enum ir::Code;
    if (op.code != Loop && op.code != Extern && op.code != Product) return;
    if (op.block == module.main || passes::cycles(op) >= kFewestProfiledCycles) operations.push_back(&op);
  });
  return operations;
}

ProgressPlan plan_progress(const ir::Op& outermost) {
  ProgressPlan plan;
  if (can_count(outermost)) add_steps(outermost, 1, 1, plan);
  return plan;
}

}  // namespace bnm::codegen
