#include "compiler/passes/count_appends.h"

#include <algorithm>

#include "compiler/passes/edit.h"
#include "compiler/passes/prune.h"

namespace bnm::passes {

using namespace ir;

namespace {

Value* add_in(Module& module, Block* block, Value* a, Value* b) {
  Op* sum = block->ops.emplace_back(new_op(module, block, Code::Add, {a, b}, block->owner->site));
  return new_result(module, sum, Scalar::Int);
}

// Makes the length of append k the last carry.
void count_append(Module& module, Op& loop, int k, Value* zero) {
  LoopForm& form = loop.loop;
  Block* body = loop.blocks.front();
  const int place = form.carries + form.collects + k;
  Value* length = loop.results[place + form.appends];
  Value* rows = body->yields[place]->shape.front();
  loop.results.erase(loop.results.begin() + place + form.appends);
  loop.results.erase(loop.results.begin() + place);
  body->yields.erase(body->yields.begin() + place);

  if (loop.is_parallel()) {
    Block* merge = form.carries > 0 ? loop.blocks.back() : new_block(module, &loop, Block::Role::Merge);
    Values& parameters = merge->parameters;
    Value* first = new_parameter(module, merge, length);
    std::rotate(parameters.begin() + form.carries, parameters.end() - 1, parameters.end());
    merge->yields.push_back(add_in(module, merge, first, new_parameter(module, merge, length)));
  }
  body->yields.insert(body->yields.begin() + form.carries,
                      add_in(module, body, new_parameter(module, body, length), rows));
  loop.results.insert(loop.results.begin() + form.carries, length);
  loop.operands.push_back(zero);
  ++form.carries;
  --form.appends;
}

bool count_unread(Module& module) {
  ValueTable<bool> is_read(module);
  std::vector<Op*> loops;
  walk(*module.main, [&](Op& op) {
    for (const Value* operand : op.operands) is_read.set(operand, true);
    for (const Block* block : op.blocks) {
      for (const Value* yield : block->yields) is_read.set(yield, true);
    }
    if (op.loop.appends > 0) loops.push_back(&op);
  });
  Value* zero = nullptr;
  for (Op* loop : loops) {
    for (int k = loop->loop.appends - 1; k >= 0; --k) {
      if (is_read[loop->results[loop->loop.carries + loop->loop.collects + k]]) continue;
      if (zero == nullptr) {
        Op* constant = new_op(module, module.main, Code::Constant, {}, 0);
        module.main->ops.insert(module.main->ops.begin(), constant);
        zero = new_result(module, constant, Scalar::Int);
      }
      count_append(module, *loop, k, zero);
    }
  }
  return zero != nullptr;
}

}  // namespace

// An outer loop may have been the only reader of what an inner one appends.
void count_appends(Module& module) {
  while (count_unread(module)) prune(module);
}

}  // namespace bnm::passes
