#include "compiler/passes/fix_carries.h"

#include <algorithm>

#include "compiler/passes/edit.h"

namespace bnm::passes {

using namespace ir;

namespace {

// The earliest value that is surely the same, looking through the Loops and Ifs that pass it on.
class Origins {
 public:
  explicit Origins(const Module& module) : origins_(module) {}

  Value* of(Value* value) {
    if (!value->is(Code::If) && !value->is(Code::Loop)) return value;
    if (origins_[value] == nullptr) origins_.set(value, trace(value));
    return origins_[value];
  }

  bool is_fixed(const Op& loop, int k) {
    const Block& body = *loop.blocks.front();
    if (k >= loop.loop.carries || loop.is_parallel() || (loop.loop.conditional && k == 0)) return false;
    const Value* next = of(body.yields[k]);
    return next == body.parameters[k + 1] || next == loop.operands[k + 1];
  }

 private:
  Value* trace(Value* result) {
    const Op& op = *result->op;
    const int k = place_of(result);
    if (op.code == Code::Loop) return is_fixed(op, k) ? of(op.operands[k + 1]) : result;
    Value* then = of(op.blocks[0]->yields[k]);
    return then == of(op.blocks[1]->yields[k]) ? then : result;
  }

  ValueTable<Value*> origins_;
};

}  // namespace

void fix_carries(Module& module) {
  Origins origins(module);
  Substitution substitution;
  bool found = false;
  // Outer operations come first, so a replacement has itself been replaced already.
  const auto replace = [&](const Value* old, Value* same) {
    Values replacement{same};
    substitution.apply(replacement);
    if (old->shape == replacement.front()->shape) substitution.bind(old, replacement.front());
    found = true;
  };
  walk(*module.main, [&](const Op& op) {
    if (op.blocks.empty()) return;
    for (int k = 0; k < op.loop.carries; ++k) {
      if (origins.is_fixed(op, k)) replace(op.blocks.front()->parameters[k + 1], op.operands[k + 1]);
    }
    // An operation that lost all its results would lose its Checks too.
    const auto changes = [&](Value* result) { return origins.of(result) == result; };
    if (std::ranges::none_of(op.results, changes)) return;
    for (Value* result : op.results) {
      if (!changes(result)) replace(result, origins.of(result));
    }
  });
  if (found) substitution.apply(*module.main, [](const Op&) { return false; });
}

}  // namespace bnm::passes
