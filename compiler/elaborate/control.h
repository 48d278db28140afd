// Branches and loops over whole values: records, tags and distributions go through them as their leaves do.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

using Thunk = std::function<Value()>;
using Element = std::function<Value(ir::Value* position)>;

// Runs one of two, and gives their common type. `what` names the results for a message.
Value branch(Elaborator& e, ir::Value* condition, const Thunk& then, const Thunk& otherwise,
             std::string_view what);
// Likewise, but if the results are different functions or declarations, the choice is made where they are
// used. So the thunks must own what they capture.
Value choose(Elaborator& e, ir::Value* condition, const Thunk& then, const Thunk& otherwise);

struct Iteration {
  ir::Value* count;
  Value first;
  std::function<Value(ir::Value* turn, const Value& state)> step;
  std::function<Value(const Value&, const Value&)> merge;  // Makes it a fold.
  bool conditional = false;                                // The state's first leaf says whether to go on.
  std::string_view what = "the values before and after a turn";
  Value* rows = nullptr;  // If given, each step leaves data here, and at the end it holds those of all turns.
};
// The last state. The first is widened until it has the type that a step gives.
Value iterate(Elaborator& e, Iteration iteration);

// Runs `body` in a loop's block, on the stream of its turn.
Value in_turn(Elaborator& e, ir::Block* block, const Thunk& body);

// Stacks the elements on a new first axis. If they are not data, it gives a list that makes them on demand,
// for which `element` must own what it captures.
Value collect(Elaborator& e, ir::Value* count, const Element& element);

// With each position as a constant, which `count` must be too.
Value collect_unrolled(Elaborator& e, ir::Value* count, const Element& element);

// The leaves of `row`, which `element` gave in `body`, with sizes that are defined outside the loop.
ir::Values rectangular_rows(Elaborator& e, ir::Block* body, const Value& row, const Element& element);

// Whether a loop with this count can be unrolled.
bool is_short(const ir::Value* count);
// Whether a loop that has failed with `error` may succeed with a constant index.
bool may_unroll(const CompileError& error, const ir::Value* count);

// Makes `element` run in the present context whenever it is called.
Element in_present_context(Elaborator& e, Element element);
// Likewise, and on the stream that a loop here would give that turn.
Element keyed_by_position(Elaborator& e, Element element);

}  // namespace bnm::elaborate
