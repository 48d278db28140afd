#include "compiler/ir/dependence.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace bnm::ir {
namespace {

using enum Dependence;

// Within a loop over rows, ByRow on a value made inside means that it depends on this turn's row alone.
class Tracer {
 public:
  explicit Tracer(const Value* source) { known_[source] = source->rank() > 0 ? ByRow : Any; }

  [[nodiscard]] Dependence of(const Value* value) const {
    const auto found = known_.find(value);
    return found != known_.end() ? found->second : None;
  }

  void visit(const Block& block) {
    for (const Op* op : block.ops) {
      const Values used = free_values(*op);
      if (std::ranges::all_of(used, [&](const Value* value) { return of(value) == None; })) continue;
      if (op->code == Code::Loop && op->loop.carries == 0 && op->loop.appends == 0 &&
          of(op->operands[0]) == None) {
        visit_map(*op);
      } else {
        const bool passes_on =
            op->code == Code::Derivative || op->code == Code::NoDerivative || op->code == Code::Copy;
        const bool keeps_rows =
            op->code == Code::Product && op->operands[0]->rank() == 2 && of(op->operands[1]) == None;
        for (const Value* result : op->results)
          known_[result] = passes_on || keeps_rows ? of(op->operands[0]) : Any;
      }
    }
  }

 private:
  void visit_map(const Op& loop) {
    const Block& body = *loop.blocks[0];
    for (const Op* op : body.ops) {
      Dependence worst = None;
      for (const Value* value : free_values(*op)) {
        const bool mixes_rows =
            of(value) == ByRow && value->block != &body && !reads_own_row(*op, value, body.parameters[0]);
        worst = std::max(worst, mixes_rows ? Any : of(value));
      }
      for (const Value* result : op->results) known_[result] = worst;
    }
    for (std::size_t k = 0; k < loop.results.size(); ++k) {
      const Value* row = body.yields[k];
      known_[loop.results[k]] = row->block != &body && of(row) != None ? Any : of(row);
    }
  }

  static bool reads_own_row(const Op& op, const Value* array, const Value* turn) {
    if (op.code == Code::Index && op.operands[0] == array) return op.operands[1] == turn;
    return std::ranges::count(op.operands, array) == 0 &&
           std::ranges::all_of(op.blocks, [&](const Block* block) {
             return std::ranges::count(block->yields, array) == 0 &&
                    std::ranges::all_of(block->ops,
                                        [&](const Op* inner) { return reads_own_row(*inner, array, turn); });
           });
  }

  std::unordered_map<const Value*, Dependence> known_;
};

}  // namespace

bool flows_into(const Value* source, std::span<Value* const> values) {
  std::vector<const Value*> pending(values.begin(), values.end());
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* current = pending.back();
    pending.pop_back();
    if (current == source) return true;
    if (!source->block->encloses(current->block) || !seen.insert(current).second) continue;
    const Op* op = current->op != nullptr ? current->op : current->block->owner;
    if (op == nullptr) continue;
    if (op->code != Code::Loop && op->code != Code::If) {
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
      continue;
    }
    // A loop's parameters are its turn, then its carries; its last results are the lengths of its appends.
    const Values& siblings = current->op != nullptr ? op->results : current->block->parameters;
    std::ptrdiff_t k = std::ranges::find(siblings, current) - siblings.begin();
    if (current->op == nullptr) k = current->block->role == Block::Role::Merge ? k % op->loop.carries : k - 1;
    pending.push_back(op->operands[0]);
    if (op->loop.conditional) pending.push_back(op->results[0]);
    if (k < 0) continue;
    if (k < op->loop.carries) pending.push_back(op->operands[k + 1]);
    if (k >= std::ssize(op->blocks[0]->yields)) k -= op->loop.appends;
    for (const Block* block : op->blocks) {
      if (k < std::ssize(block->yields)) pending.push_back(block->yields[k]);
    }
  }
  return false;
}

std::vector<Dependence> trace_dependence(const Block& block, const Value* source) {
  Tracer tracer(source);
  tracer.visit(block);
  std::vector<Dependence> found;
  found.reserve(block.yields.size());
  for (const Value* yield : block.yields) found.push_back(tracer.of(yield));
  return found;
}

}  // namespace bnm::ir
