#include "compiler/passes/estimate.h"

#include <algorithm>

namespace bnm::passes {

using namespace ir;

namespace {

constexpr std::int64_t kUnknownLength = 256;
constexpr double kWhileTurns = 8;
constexpr double kExternCyclesPerElement = 10;

}  // namespace

bool is_known(const Value* size) { return size->is(Code::Constant) || size->range.high <= kUnknownLength; }

double length(const Value* size) {
  if (is_known(size)) return static_cast<double>(std::max<std::int64_t>(size->range.high, 0));
  return static_cast<double>(std::max(size->range.low, kUnknownLength));
}

double elements(const Value* value) {
  double total = 1;
  for (const Value* size : value->shape) total *= length(size);
  return total;
}

double turns(const Op& loop) {
  const Value* count = loop.operands.front();
  return constant_int(count) == kUnbounded ? kWhileTurns : length(count);
}

bool is_in_wide_sweep(const Block* block) {
  for (; block->owner != nullptr; block = block->parent) {
    const Op& owner = *block->owner;
    if (owner.loop.is_sweep && owner.is_parallel() && owner.loop.appends == 0 && turns(owner) >= kWideSweep)
      return true;
  }
  return false;
}

bool is_outermost(const Op& op) {
  const Block* block = op.block;
  while (block->role == Block::Role::Branch) block = block->parent;
  return block->role == Block::Role::Main;
}

double multiply_adds(const Op& product) {
  return elements(product.result()) * length(product.operands[0]->shape.back());
}

double cycles(const Op& op) {
  double total = describe(op.code).cycles;
  switch (op.code) {
    case Code::Loop: {
      double turn = 1 + cycles(*op.blocks.front());
      for (int k = op.loop.carries; k < std::ssize(op.blocks.front()->yields); ++k) {
        turn += elements(op.blocks.front()->yields[k]);
      }
      return turns(op) * turn;
    }
    case Code::If:
      return total + ((cycles(*op.blocks[0]) + cycles(*op.blocks[1])) / 2);
    case Code::Product:
      return multiply_adds(op);
    case Code::Extern:
      for (const Value* operand : op.operands) total += kExternCyclesPerElement * elements(operand);
      return total;
    case Code::Update:
      return elements(op.operands[1]);
    case Code::Pack:
    case Code::Copy:
      return elements(op.result());
    default:
      return total;
  }
}

double cycles(const Block& block) {
  double total = 0;
  for (const Op* op : block.ops) total += cycles(*op);
  return total;
}

}  // namespace bnm::passes
