#include "compiler/autodiff/tidy_loops.h"

#include <algorithm>

#include "compiler/ir/rewriter.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/fix_carries.h"
#include "compiler/passes/fuse.h"
#include "compiler/passes/hoist.h"
#include "compiler/passes/inline_producers.h"
#include "compiler/passes/merge_equal.h"
#include "compiler/passes/prune.h"
#include "compiler/passes/records.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/stream_records.h"

namespace bnm::autodiff {

using namespace ir;

namespace {

// Passes take whole programs. In this one, what the function is given or sees is an input, and its yields are
// the output.
class Extractor : public Rewriter {
 public:
  using Rewriter::Rewriter;

  void run(const Block& function) {
    for (Value* parameter : function.parameters) take_in(parameter);
    Values used = function.yields;
    for (const Op* op : function.ops) std::ranges::copy(free_values(*op), std::back_inserter(used));
    for (Value* value : used) {
      if (value->block != &function) take_in(value);
    }
    builder_.output(0, splice(function, (*this)[function.parameters]));
  }

  Values inputs;  // By slot.

 private:
  void take_in(Value* value) {
    if ((*this)[value] != value) return;
    if (value->is(Code::Constant)) return bind(value, builder_.constant(value->scalar, value->op->bits));
    for (Value* size : value->shape) take_in(size);
    const bool is_size = value->rank() == 0 && value->range.low >= 0 && value->range.high <= kLongestAxis;
    bind(value,
         builder_.input(static_cast<int>(inputs.size()), value->scalar, (*this)[value->shape], is_size));
    inputs.push_back(value);
  }
};

class Restorer : public Rewriter {
 public:
  Restorer(Builder& builder, const Values& inputs) : Rewriter(builder), inputs_(inputs) {}

  void rewrite(const Op& op) override {
    if (op.code == Code::Input) return bind(op.result(), (*this)[inputs_[op.bits]]);
    if (op.code != Code::Output) return Rewriter::rewrite(op);
    builder_.block()->yields = (*this)[op.operands];
  }

 private:
  const Values& inputs_;
};

// No other loops are fused: a fold that is not a sum would take the lanes from any loop that it joined.
void join_readers(Module& module) {
  passes::fuse_around(module, *module.main, [](const Op& loop) {
    const auto is_record = [](const Value* value) {
      return passes::is_collected(value) && passes::makes_records(*value->op);
    };
    return passes::makes_records(loop) || (!loop.loop.is_sweep && passes::uses_any(loop, is_record));
  });
  passes::simplify(module);
  passes::prune(module);
}

}  // namespace

Block* tidy_loops(Builder& builder, const Block& function, bool joins_readers) {
  Module apart;
  apart.sites = builder.module().sites;
  Builder apart_builder(apart);
  Extractor extractor(apart_builder);
  extractor.run(function);
  passes::fix_carries(apart);
  passes::prune(apart);
  if (joins_readers) {
    passes::inline_producers(apart);
    passes::prune(apart);
  }
  passes::hoist(apart);
  passes::merge_equal(apart);
  if (joins_readers) {
    join_readers(apart);
    passes::stream_records(apart);
    join_readers(apart);
  }

  Block* tidied = builder.open(Block::Role::Function, function.parameters);
  const Builder::Inside inside(builder, tidied);
  Restorer restorer(builder, extractor.inputs);
  restorer.bind(function.parameters, tidied->parameters);
  restorer.splice(*apart.main);
  return tidied;
}

}  // namespace bnm::autodiff
