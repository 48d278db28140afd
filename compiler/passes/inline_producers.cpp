#include "compiler/passes/inline_producers.h"

#include <algorithm>

#include "compiler/passes/estimate.h"
#include "compiler/passes/rebuild.h"
#include "compiler/passes/records.h"
#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

namespace {

// Bounds the growth of the code when cheap arrays are made of cheap arrays.
constexpr std::size_t kMostOperations = 24;

// The array `a`, if the loop is [a[k] for k in 0..len(a)], as is left of `strip(a) * unit(a)`.
Value* copied_by(const Op& loop) {
  const Block& body = *loop.blocks.front();
  const Value* row = body.yields.front();
  if (body.ops.size() != 1 || row->op != body.ops.front() || !row->is(Code::Index)) return nullptr;
  Value* array = row->op->operands[0];
  return row->op->operands[1] == body.parameters.front() && array->shape.front() == body.count ? array
                                                                                               : nullptr;
}

struct Arrays {
  ValueTable<bool> overwritten;  // Of the old IR.
  ValueTable<bool> cheap;        // Of the new.
};

class Inliner : public Rewriter {
 public:
  Inliner(Builder& builder, Arrays& arrays) : Rewriter(builder), arrays_(arrays) {}

  void rewrite(const Op& op) override {
    if (op.code == Code::Index && arrays_.cheap[(*this)[op.operands[0]]]) {
      const Block& body = *(*this)[op.operands[0]]->op->blocks.front();
      return bind(op.result(), Inliner(builder_, arrays_).splice(body, {(*this)[op.operands[1]]}).front());
    }
    Rewriter::rewrite(op);
    if (op.code != Code::Loop || op.loop.collects != 1 || op.results.size() != 1) return;
    const Value* array = (*this)[op.result()];
    if (Value* original = copied_by(*array->op)) return bind(op.result(), original);
    arrays_.cheap.set(array, is_cheap(*array->op) && !reads_overwritten(op) && !narrows_costly(*array->op));
  }

 private:
  [[nodiscard]] bool is_cheap(const Op& loop) const {
    const Block& body = *loop.blocks.front();
    if (body.ops.size() > kMostOperations) return false;
    bool reads = false;
    for (const Op* op : body.ops) {
      reads = reads || op->code == Code::Index;
      if (!is_cheap_step(*op)) return false;
    }
    // What is read must be passed on as it is: arithmetic on it is for fuse to place.
    const Value* row = body.yields.front();
    if (row->is(Code::ToReal)) row = row->op->operands.front();
    return !reads || row->is(Code::Index) || row->rank() > 0;
  }

  [[nodiscard]] bool is_cheap_step(const Op& op) const {
    if (op.code == Code::Index || op.code == Code::Check) return true;
    if (op.code == Code::Loop) return !op.results.empty() && arrays_.cheap[op.result()];
    return is_scalar(op.code) && describe(op.code).cycles <= 2 &&
           (op.code == Code::Select || op.operands.front()->scalar != Scalar::Real);
  }

  // Reading such an array later would force a copy of all of it.
  [[nodiscard]] bool reads_overwritten(const Op& loop) const {
    return uses_any(loop, [&](const Value* value) { return arrays_.overwritten[viewed(value)]; });
  }

  // A column or a few rows of a simulation's record are better fused into the simulation, which then stores
  // only those.
  [[nodiscard]] bool narrows_costly(const Op& loop) const {
    const Block& body = *loop.blocks.front();
    return std::ranges::any_of(body.ops, [&](const Op* op) {
      if (op->code != Code::Index || op->operands[1]->block != &body) return false;
      const Value* source = op->operands[0];
      if (!is_collected(source) || source->block != loop.block || source->rank() < 2) return false;
      const Value* rows = source->shape.front();
      const bool is_narrower = elements(body.yields.front()) < elements(op->result());
      if (rows == body.count && op->operands[1] == body.parameters.front()) return is_narrower;
      const bool is_shorter = is_known(body.count) && (!is_known(rows) || 2 * turns(loop) <= length(rows));
      return makes_records(*source->op) && (is_narrower || is_shorter);
    });
  }

  Arrays& arrays_;
};

}  // namespace

void inline_producers(Module& module) {
  Arrays arrays{find_overwritten(module), ValueTable<bool>(module)};
  rebuild<Inliner>(module, arrays);
}

}  // namespace bnm::passes
