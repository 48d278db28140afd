#include "compiler/passes/refill.h"

#include <utility>

#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

namespace {

bool is_fill(const Value* array) {
  if (array->is(Code::Undefined)) return array->rank() > 0;
  return is_collected(array) && array->op->results.size() == 1 && array->op->blocks.front()->ops.empty();
}

void refill_within(Module& module, Block& block) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) refill_within(module, *inner);
    for (Value*& array : written_operands(*op)) {
      if (is_fill(array))
        array = block.ops.emplace_back(Substitution().clone(module, *array->op, &block))->result();
    }
    block.ops.push_back(op);
  }
}

}  // namespace

void refill(Module& module) { refill_within(module, *module.main); }

}  // namespace bnm::passes
