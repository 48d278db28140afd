#include "compiler/passes/find_folds.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/passes/appender.h"
#include "compiler/passes/carries.h"
#include "compiler/passes/edit.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

// So few turns of plain arithmetic are better unrolled.
constexpr std::int64_t kFewTurns = 16;

bool is_brief(const Op& loop) {
  return loop.operands.front()->range.high <= kFewTurns &&
         std::ranges::all_of(loop.blocks.front()->ops, is_scalar, &Op::code);
}

std::int64_t identity(Code code, Scalar scalar) {
  if (code != Min && code != Max) return code == And ? 1 : 0;
  if (scalar == Scalar::Int) return code == Min ? Range{}.high : Range{}.low;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return std::bit_cast<std::int64_t>(code == Min ? kInfinity : -kInfinity);
}

Value* combine(Appender& to, const Accumulation& how, Value* a, Value* b) {
  if (!how.skips_nan) return to.apply(how.code, {a, b});
  return to.apply(Select, {to.apply(Less, how.code == Max ? Values{a, b} : Values{b, a}), b, a});
}

// One for each carry, or none at all.
std::vector<Accumulation> accumulations_of(const Op& op) {
  std::vector<Accumulation> all;
  if (op.code != Loop || op.is_parallel() || op.loop.conditional || is_brief(op)) return all;
  for (int k = 0; k < op.loop.carries; ++k) {
    const std::optional<Accumulation> found = find_accumulation(op, k);
    if (!found || found->overflow != nullptr) return {};
    all.push_back(*found);
  }
  return all;
}

// The fold starts from the identity, and the first values join it afterwards.
void place_as_fold(Module& module, Op& loop, const std::vector<Accumulation>& accumulations) {
  const Values firsts(loop.operands.begin() + 1, loop.operands.end());
  const std::size_t count = firsts.size();
  Appender beside(module, loop.block, loop.site);
  Block* merge = new_block(module, &loop, Block::Role::Merge);
  Appender merging(module, merge, loop.site);
  for (std::size_t k = 0; k < 2 * count; ++k) new_parameter(module, merge, loop.results[k % count]);
  for (std::size_t k = 0; k < count; ++k) {
    const Scalar scalar = firsts[k]->scalar;
    loop.operands[k + 1] = beside.constant(scalar, identity(accumulations[k].code, scalar));
    merge->yields.push_back(
        combine(merging, accumulations[k], merge->parameters[k], merge->parameters[count + k]));
  }
  loop.block->ops.push_back(&loop);
  for (std::size_t k = 0; k < count; ++k) {
    if (firsts[k]->is(Constant) && firsts[k]->op->bits == loop.operands[k + 1]->op->bits) continue;
    beside.redefine(loop.results[k],
                    [&](Value* total) { return combine(beside, accumulations[k], firsts[k], total); });
  }
}

void find_within(Module& module, Block& block) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) find_within(module, *inner);
    const std::vector<Accumulation> accumulations = accumulations_of(*op);
    accumulations.empty() ? block.ops.push_back(op) : place_as_fold(module, *op, accumulations);
  }
}

}  // namespace

void find_folds(Module& module) { find_within(module, *module.main); }

}  // namespace bnm::passes
