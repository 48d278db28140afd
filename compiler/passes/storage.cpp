#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

const Value* viewed(const Value* array) {
  while (is_view(array)) array = array->op->operands.front();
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
