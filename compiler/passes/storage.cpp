#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

const Value* viewed(const Value* array) {
  while (is_view(array)) array = array->op->operands.front();
  return array;
}

Value* continued(const Value* value) {
  if (value->op == nullptr) return nullptr;
  const Op& op = *value->op;
  if (op.is_in_place() || op.code == Code::Reshape) return op.operands.front();
  const int k = place_of(value);
  if (op.code != Code::If) return k < op.loop.carries ? op.operands[k + 1] : nullptr;
  Value* then = first_in(*op.blocks[0], op.blocks[0]->yields[k]);
  return then == first_in(*op.blocks[1], op.blocks[1]->yields[k]) && then->shape == value->shape ? then
                                                                                                 : nullptr;
}

Value* first_in(const Block& block, Value* array) {
  while (array->block == &block) {
    Value* earlier = continued(array);
    if (earlier == nullptr) break;
    array = earlier;
  }
  return array;
}

ValueTable<bool> find_overwritten(const Module& module) {
  Values pending;
  walk(*module.main, [&](const Op& op) {
    for (Value* operand : written_operands(op)) {
      if (operand->rank() > 0) pending.push_back(operand);
    }
  });
  ValueTable<bool> overwritten(module);
  while (!pending.empty()) {
    const Value* array = pending.back();
    pending.pop_back();
    if (overwritten[array]) continue;
    overwritten.set(array, true);
    if (!array->is(Code::If)) continue;
    for (const Block* branch : array->op->blocks) pending.push_back(branch->yields[place_of(array)]);
  }
  return overwritten;
}

}  // namespace bnm::passes
