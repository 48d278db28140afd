#include "compiler/passes/prune.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/passes/edit.h"
#include "compiler/passes/hazards.h"

namespace bnm::passes {

using namespace ir;

namespace {

// A carry is live as a whole, and its result stands for it: a use of its parameter marks the result too.
class Pruner {
 public:
  Pruner(const Module& module, Block& root)
      : root_(root),
        live_(module),
        purposes_(module.purposes),
        is_served_(purposes_.size(), &root != module.main) {
    is_served_.front() = true;
  }

  void run() {
    enter(root_);
    mark(root_.yields);
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      mark_sources(value);
    }
    sweep(root_);
  }

 private:
  static bool has_effect(const Op& op) {
    return op.results.empty() && (op.blocks.empty() || hazards(op).fails);
  }

  static bool is_control(const Op& op) { return op.code == Code::Loop || op.code == Code::If; }

  void mark(const Value* value) {
    if (value->block->depth < root_.depth || live_[value]) return;
    live_.set(value, true);
    pending_.push_back(value);
  }

  void mark(const Values& values) {
    for (const Value* value : values) mark(value);
  }

  // The block will run, so its effects stay.
  void enter(const Block& block) {
    if (!entered_.insert(&block).second) return;
    for (const Op* op : block.ops) {
      if (!has_effect(*op)) continue;
      is_served_[owner(op->purpose)] ? keep(*op) : waiting_[owner(op->purpose)].push_back(op);
    }
  }

  // The nearest optional purpose, or 0.
  [[nodiscard]] int owner(int purpose) const {
    while (purpose != 0 && !purposes_[purpose].is_optional) purpose = purposes_[purpose].parent;
    return purpose;
  }

  void serve(int purpose) {
    for (purpose = owner(purpose); !is_served_[purpose]; purpose = owner(purposes_[purpose].parent)) {
      is_served_[purpose] = true;
      for (const Op* guard : std::exchange(waiting_[purpose], {})) keep(*guard);
    }
  }

  void keep(const Op& op) {
    if (op.code != Code::Constant) serve(op.purpose);
    if (op.code == Code::Derivative) {
      for (const Block* rule : op.blocks) {
        enter(*rule);
        mark(rule->yields);
      }
    }
    if (!is_control(op)) return mark(op.operands);
    mark(op.operands.front());
    enter(*op.blocks.front());
    if (op.code == Code::If) enter(*op.blocks.back());
    if (op.loop.conditional) mark(op.results.front());
  }

  void mark_sources(const Value* value) {
    mark(value->shape);
    if (value->op == nullptr) {
      if (value->block->role == Block::Role::Function) return;
      const Op& loop = *value->block->owner;
      const int k = place_of(value);
      if (value->block->role == Block::Role::Merge) return mark(loop.results[k % loop.loop.carries]);
      if (k > 0) mark(loop.results[k - 1]);
      return;
    }
    const Op& op = *value->op;
    keep(op);
    if (!is_control(op)) return;
    const int k = place_of(value);
    if (op.code == Code::If || k < op.loop.carries) {
      for (const Block* block : op.blocks) {
        enter(*block);
        mark(block->yields[k]);
      }
      if (op.code == Code::Loop) mark(op.operands[k + 1]);
    } else if (k < std::ssize(op.blocks.front()->yields)) {
      mark(op.blocks.front()->yields[k]);
    } else {
      mark(op.results[k - op.loop.appends]);  // There is no length without its join.
    }
  }

  void sweep(Block& block) {
    const auto is_live = [&](const Value* value) { return live_[value]; };
    std::erase_if(block.ops, [&](const Op* op) {
      return std::ranges::none_of(op->results, is_live) &&
             !(has_effect(*op) && is_served_[owner(op->purpose)]);
    });
    for (Op* op : block.ops) {
      if (op->code == Code::Loop) narrow_loop(*op);
      for (Block* inner : op->blocks) {
        drop_dead(*op, inner->yields, 0, std::ssize(inner->yields));
        sweep(*inner);
      }
      std::erase_if(op->results, std::not_fn(is_live));
    }
  }

  // Drops those of the `count` values from `first` on that go with a dead result.
  void drop_dead(const Op& op, Values& values, std::ptrdiff_t first, std::ptrdiff_t count) const {
    for (std::ptrdiff_t k = count - 1; k >= 0; --k) {
      if (!live_[op.results[k]]) values.erase(values.begin() + first + k);
    }
  }

  void narrow_loop(Op& loop) const {
    LoopForm& form = loop.loop;
    drop_dead(loop, loop.operands, 1, form.carries);
    drop_dead(loop, loop.blocks.front()->parameters, 1, form.carries);
    if (loop.blocks.size() > 1) {
      drop_dead(loop, loop.blocks.back()->parameters, form.carries, form.carries);
      drop_dead(loop, loop.blocks.back()->parameters, 0, form.carries);
    }
    auto result = loop.results.begin();
    for (int* count : {&form.carries, &form.collects, &form.appends}) {
      const auto first = std::exchange(result, result + *count);
      *count =
          static_cast<int>(std::count_if(first, result, [&](const Value* value) { return live_[value]; }));
    }
    if (form.carries == 0) loop.blocks.resize(1);
  }

  Block& root_;
  ValueTable<bool> live_;
  const std::vector<Purpose>& purposes_;
  std::vector<bool> is_served_;
  std::unordered_map<int, std::vector<const Op*>> waiting_;  // The guards of purposes that are not.
  std::vector<const Value*> pending_;
  std::unordered_set<const Block*> entered_;
};

}  // namespace

void prune(Module& module) {
  prune_block(module, *module.main);
  // Later passes move work from one definition to another.
  for (Purpose& purpose : module.purposes) purpose = {};
}

void prune_block(Module& module, Block& block) { Pruner(module, block).run(); }

}  // namespace bnm::passes
