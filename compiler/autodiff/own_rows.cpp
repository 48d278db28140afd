#include "compiler/autodiff/own_rows.h"

#include <algorithm>

namespace bnm::autodiff {

using namespace ir;
using enum Code;

namespace {

// An array that is made or carried outside all other loops is taken to have the parameters' rows. Within a
// map over those rows, all that has a tangent belongs to the row of the turn.
class MixingFinder {
 public:
  MixingFinder(const Block& function, const ValueSet& active) : function_(function), active_(active) {}

  void visit(const Block& block) {
    for (const Op* op : block.ops) {
      if (op->code == Loop || op->code == If) {
        visit_control(*op);
      } else if (!keeps_rows(*op)) {
        mixing.insert(op->results.begin(), op->results.end());
      }
    }
  }

  ValueSet mixing;

 private:
  [[nodiscard]] const Block* outermost_loop(const Block* block) const {
    const Block* found = nullptr;
    for (; block->depth > function_.depth; block = block->parent) {
      if (block->role == Block::Role::Body || block->role == Block::Role::Merge) found = block;
    }
    return found;
  }

  static bool is_map(const Block* body) { return body != nullptr && body->owner->loop.carries == 0; }

  [[nodiscard]] bool has_rows(const Value* value) const {
    return value->rank() > 0 && active_.contains(value) && !is_map(outermost_loop(value->block));
  }

  [[nodiscard]] bool keeps_rows(const Op& op) const {
    const Values& in = op.operands;
    if (std::ranges::none_of(in, [&](const Value* value) { return has_rows(value); })) return true;
    const Block* loop = outermost_loop(op.block);
    if (is_map(loop)) return op.code == Index && in[1] == loop->parameters.front();
    switch (op.code) {
      case Index:
      case Pack:
        return false;
      case Product:
        return in[0]->rank() == 2 && !has_rows(in[1]);
      case Update:
        return !has_rows(in[1]);
      default:
        return op.results.empty() || (op.result()->rank() > 0 && in[0]->rank() > 0 &&
                                      may_match(op.result()->shape[0], in[0]->shape[0]));
    }
  }

  static bool may_match(const Value* a, const Value* b) {
    return a == b || !a->is(Constant) || !b->is(Constant);
  }

  void visit_control(const Op& op) {
    const bool is_in_map = is_map(outermost_loop(op.block));
    for (const Block* block : op.blocks) {
      visit(*block);
      for (int k = 0; k < std::ssize(block->yields); ++k) {
        const bool is_carried = k < op.loop.carries;
        const bool is_stacked = op.code == Loop && !is_carried;
        if (((is_in_map || is_stacked) && has_rows(block->yields[k])) ||
            (is_in_map && is_carried && has_rows(op.operands[k + 1])))
          mixing.insert(op.results[k]);
      }
    }
  }

  const Block& function_;
  const ValueSet& active_;
};

}  // namespace

ValueSet find_row_mixing(const Block& function, const ValueSet& active) {
  MixingFinder finder(function, active);
  finder.visit(function);
  return std::move(finder.mixing);
}

}  // namespace bnm::autodiff
