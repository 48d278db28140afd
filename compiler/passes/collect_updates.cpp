#include "compiler/passes/collect_updates.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/edit.h"

namespace bnm::passes {

using namespace ir;

namespace {

// Whether the body, apart from `update`, uses the array only for what lies at these positions.
bool is_read_only_at(const Block& body, const Op& update, const Value* array,
                     std::span<Value* const> positions) {
  if (positions.empty()) return true;
  bool holds = std::ranges::count(body.yields, array) == 0;
  walk(body, [&](const Op& op) {
    for (const Block* inner : op.blocks) holds = holds && std::ranges::count(inner->yields, array) == 0;
    const auto uses = std::span(op.operands).subspan(&op == &update ? 1 : 0);
    if (!holds || std::ranges::count(uses, array) == 0) return;
    holds = op.code == Code::Index && op.operands[1] == positions.front() &&
            is_read_only_at(body, update, op.result(), positions.subspan(1));
  });
  return holds;
}

// Whether each turn only sets carry k at the loop's index, along an axis as long as the loop.
bool fills_axis(const Block& body, int k) {
  const Value* next = body.yields[k];
  const Value* carry = body.parameters[k + 1];
  if (!next->is(Code::Update) || next->block != &body || next->op->operands[0] != carry) return false;
  const Op& update = *next->op;
  const auto positions = std::span(update.operands).subspan(2);
  const auto is_inner = [&](const Value* value) { return value->block == &body; };
  const auto uses_next = [&](const Op* op) {
    return uses_any(*op, [&](const Value* value) { return value == next; });
  };
  return positions.back() == body.parameters.front() && std::ranges::count_if(positions, is_inner) == 1 &&
         carry->shape[positions.size() - 1] == body.count &&
         std::ranges::equal(update.operands[1]->shape, std::span(carry->shape).subspan(positions.size())) &&
         std::ranges::count(body.yields, next) == 1 && std::ranges::none_of(body.ops, uses_next) &&
         is_read_only_at(body, update, carry, positions);
}

template <typename Element>
Element take(std::vector<Element>& elements, int place) {
  const Element taken = elements[place];
  elements.erase(elements.begin() + place);
  return taken;
}

// Makes carry k the first collect. If that is only a part of the array, an Update is added to `after`.
void convert(Module& module, Op& loop, int k, std::vector<Op*>& after) {
  Block& body = *loop.blocks.front();
  const Op* update = take(body.yields, k)->op;
  Value* first = take(loop.operands, k + 1);
  Value* whole = take(loop.results, k);
  Value* row = update->operands[1];
  const int place = --loop.loop.carries;
  ++loop.loop.collects;
  body.yields.insert(body.yields.begin() + place, row);
  loop.results.insert(loop.results.begin() + place, whole);

  const Values leading(update->operands.begin() + 2, update->operands.end() - 1);
  Substitution substitution;
  substitution.bind(take(body.parameters, k + 1), first);
  substitution.apply(body, [&](const Op& op) { return &op == update; });
  if (leading.empty()) return;

  Op* outer = after.emplace_back(new_op(module, loop.block, Code::Update, {first}, update->site));
  Value* part = outer->operands.emplace_back(take_result(module, outer, whole));
  part->shape.erase(part->shape.begin(), part->shape.begin() + std::ssize(leading));
  outer->operands.insert(outer->operands.end(), leading.begin(), leading.end());
}

void collect_within(Module& module, Block& block) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) collect_within(module, *inner);
    block.ops.push_back(op);
    if (op->code != Code::Loop || op->is_parallel() || op->loop.conditional) continue;
    for (int k = op->loop.carries - 1; k >= 0; --k) {
      if (fills_axis(*op->blocks.front(), k)) convert(module, *op, k, block.ops);
    }
  }
}

}  // namespace

void collect_updates(Module& module) { collect_within(module, *module.main); }

}  // namespace bnm::passes
