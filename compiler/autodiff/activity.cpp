#include "compiler/autodiff/activity.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/autodiff/rules.h"

namespace bnm::autodiff {

using namespace ir;

namespace {

using Graph = std::unordered_map<const Value*, std::vector<const Value*>>;

ValueSet reach(const Graph& graph, const Values& starts) {
  ValueSet reached(starts.begin(), starts.end());
  for (std::vector<const Value*> pending(starts.begin(), starts.end()); !pending.empty();) {
    const auto edges = graph.find(pending.back());
    pending.pop_back();
    if (edges == graph.end()) continue;
    for (const Value* next : edges->second) {
      if (reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

// How values flow through a function. A smooth flow is one that carries a derivative.
struct Flows {
  const ValueSet& held;
  Graph sources;
  Graph smooth_sources;
  Graph smooth_users;
  std::vector<const Op*> dead_ends;  // Operations that have no derivative.

  void add(const Value* from, const Value* to, bool is_smooth = true) {
    sources[to].push_back(from);
    if (!is_smooth || held.contains(to) || from->scalar != Scalar::Real || to->scalar != Scalar::Real) return;
    smooth_sources[to].push_back(from);
    smooth_users[from].push_back(to);
  }

  void add(const Block& block) {
    for (const Op* op : block.ops) {
      if (op->results.empty()) continue;
      if (op->code == Code::Loop || op->code == Code::If) {
        add_control(*op);
        continue;
      }
      if (op->code == Code::NoDerivative || op->code == Code::Extern || op->code == Code::Lgamma)
        dead_ends.push_back(op);
      // The rules of a Derivative stand in for all that its value is computed from.
      for (int k = op->code == Code::Derivative ? 1 : 0; k < std::ssize(op->operands); ++k) {
        add(op->operands[k], op->result(), is_differentiable(op->code, k));
      }
    }
  }

  void add_control(const Op& op) {
    const Block& first = *op.blocks.front();
    const auto carries = static_cast<std::size_t>(op.loop.carries);
    for (const Value* result : op.results) {
      add(op.operands.front(), result, false);
      if (op.loop.conditional) add(first.parameters[1], result, false);
    }
    for (std::size_t k = 0; k < carries; ++k) {
      add(op.operands[k + 1], first.parameters[k + 1]);
      add(first.parameters[k + 1], op.results[k]);
    }
    for (const Block* block : op.blocks) {
      add(*block);
      for (std::size_t k = 0; k < block->yields.size(); ++k) {
        add(block->yields[k], k < carries ? first.parameters[k + 1] : op.results[k]);
      }
      if (block->role != Block::Role::Merge) continue;
      for (std::size_t k = 0; k < 2 * carries; ++k)
        add(first.parameters[(k % carries) + 1], block->parameters[k]);
    }
  }
};

[[noreturn]] void refuse(const Module& module, const Op& op) {
  const Diagnostic& site = module.sites[op.site].diagnostic;
  if (op.code == Code::NoDerivative) throw CompileError(site);
  const std::string name = op.code == Code::Extern ? op.name : std::string(describe(op.code).name);
  throw CompileError("no-derivative", site.span, "`" + name + "` has no derivative",
                     "declare one for it, or hold it constant with `detach(...)`");
}

}  // namespace

ValueSet find_active(const Module& module, const Block& function, const Values& varied,
                     const ValueSet& held) {
  Flows flows{held};
  flows.add(function);
  const ValueSet changing = reach(flows.smooth_users, varied);
  const ValueSet needed = reach(flows.sources, function.yields);
  ValueSet active = reach(flows.smooth_sources, function.yields);
  std::erase_if(active, [&](const Value* value) { return !changing.contains(value); });

  for (const Op* op : flows.dead_ends) {
    // A discrete draw matters even if it only picks a branch: the chance of each branch has a derivative.
    const bool is_reached =
        op->code == Code::NoDerivative
            ? needed.contains(op->result()) &&
                  std::any_of(op->operands.begin() + 1, op->operands.end(),
                              [&](const Value* input) { return changing.contains(input); })
            : active.contains(op->result());
    if (is_reached) refuse(module, *op);
  }
  return active;
}

bool any_active(const ValueSet& active, const Values& values) {
  return std::ranges::any_of(values, [&](const Value* value) { return active.contains(value); });
}

}  // namespace bnm::autodiff
