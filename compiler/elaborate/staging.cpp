#include "compiler/elaborate/staging.h"

#include <algorithm>

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/many_calls.h"
#include "compiler/elaborate/soften_checks.h"
#include "compiler/ir/rewriter.h"
#include "compiler/passes/cancel_logs.h"
#include "compiler/passes/find_products.h"
#include "compiler/passes/prune.h"
#include "compiler/passes/tabulate.h"

namespace bnm::elaborate {
namespace {

using Inside = ir::Builder::Inside;
using Role = ir::Block::Role;

// A zero given as an example stands for any number of its dimension.
Value as_example(const Value& value) {
  if (const Tensor* tensor = value.tensor()) {
    Tensor settled = *tensor;
    settled.fits_any_dimension = false;
    return settled;
  }
  if (value.record() == nullptr) return value;
  Record record = *value.record();
  for (Field& field : record.fields) field.value = as_example(field.value);
  return record;
}

Record as_record_of(const Arguments& arguments) {
  Record record;
  for (const Argument& argument : arguments)
    record.fields.push_back({"argument " + std::to_string(record.fields.size() + 1), argument.value});
  return record;
}

// A function that has been specialised once. Its last parameter is the key of the stream of a call.
class Staged {
 public:
  Staged(Elaborator& e, Value function, const Arguments& examples)
      : function_(std::move(function)),
        examples_(as_example(as_record_of(examples))),
        frame_(e.context.frame) {
    ir::Values like = leaves(examples_);
    like.push_back(e.root_key);
    ir::Block* block = e.ir.open(Role::Function, like);
    {
      const Inside inside(e.ir, block);
      const Saved stream(e.context.stream, {block->parameters.back()});
      const Value parameters = with_leaves(examples_, block->parameters);
      Arguments arguments = examples;
      for (std::size_t k = 0; k < arguments.size(); ++k)
        arguments[k].value = parameters.record()->fields[k].value;
      result_ = call(e, function_, arguments);
    }
    if (!is_data(result_, e.ir.block())) return;
    params_ = e.params_read;
    block->yields = leaves(result_);
    compute_invariants(e, *passes::cancel_logs(e.ir, *passes::find_products(e.ir, *block)), like);
  }

  Value operator()(Elaborator& e, const Arguments& arguments) const {
    const Saved stream(e.context.stream, stream_for_turn(e, e.ir.integer(0)));
    std::optional<ir::Values> inputs = applies(e) ? fit(e, arguments) : std::nullopt;
    if (!inputs) return call(e, function_, arguments);
    inputs->insert(inputs->begin(), e.ir.integer(0));
    inputs->push_back(e.context.stream.key);
    const Saved site(e.ir.site);
    const ir::Values yields = copier_->splice(*body_, *inputs);
    return with_leaves(result_, std::span(yields).subspan(inputs->size() - 1));
  }

 private:
  // The calls are like the turns of a long loop that carries the arguments. What the passes move out of that
  // loop is emitted here, and what they leave in it is emitted at each call.
  void compute_invariants(Elaborator& e, const ir::Block& function, const ir::Values& like) {
    constexpr std::int64_t kManyCalls = 1 << 20;
    const Saved site(e.ir.site);
    ir::Block* stage = e.ir.open(Role::Branch);
    {
      const Inside inside(e.ir, stage);
      body_ = e.ir.open_body(e.ir.integer(kManyCalls), like);
      const ir::Values carries(body_->parameters.begin() + 1, body_->parameters.end());
      ir::Values results;
      {
        const Inside turn(e.ir, body_);
        results = splice_for_many_calls(e, function, carries);
      }
      stage->yields = e.ir.loop(body_, like, {carries, results});
    }
    passes::prune_block(e.program.module, *stage);
    passes::tabulate_block(e.program.module, *stage);
    passes::prune_block(e.program.module, *stage);
    std::erase(stage->ops, body_->owner);
    copier_ = std::make_unique<ir::Rewriter>(e.ir);
    copier_->splice(*stage);
  }

  // The block holds no rules for derivatives, and holds the values that the params had.
  [[nodiscard]] bool applies(const Elaborator& e) const {
    if (body_ == nullptr || e.context.derivatives > 0) return false;
    for (const Frame* frame = e.context.frame.get(); frame != nullptr && frame != frame_.get();
         frame = frame->outer.get()) {
      if (std::ranges::any_of(frame->rebound, [&](const auto* param) { return params_.contains(param); }))
        return false;
    }
    return true;
  }

  // The leaves of the arguments, unless their types are wider than those of the examples.
  std::optional<ir::Values> fit(Elaborator& e, const Arguments& arguments) const {
    if (arguments.size() != examples_.record()->fields.size() ||
        std::ranges::any_of(arguments, [](const Argument& argument) { return !argument.name.empty(); })) {
      return std::nullopt;
    }
    const Value widened =
        widen(e, as_record_of(arguments), examples_, "the arguments of a staged function and its examples");
    if (!same_type(widened, examples_)) return std::nullopt;
    ir::Values inputs = leaves(widened);
    const ir::Values examples = leaves(examples_);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      for (int axis = 0; axis < inputs[k]->rank(); ++axis) {
        require_same_size(e, examples[k]->shape[axis], inputs[k]->shape[axis],
                          "this function takes an array of size {}, but is given one of size {}",
                          "a staged function takes the shapes of its examples");
      }
      if (inputs[k]->rank() > 0) inputs[k] = e.ir.reshape(inputs[k], examples[k]->shape);
    }
    return inputs;
  }

  Value function_;
  Value examples_;
  Value result_;  // Only its type may be used.
  std::shared_ptr<Frame> frame_;
  std::set<const ast::Statement*> params_;
  ir::Block* body_ = nullptr;             // Null if the result is not data.
  std::unique_ptr<ir::Rewriter> copier_;  // Knows where the invariants are.
};

Value staged(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  if (e.context.derivatives > 0) return call[0];
  const auto function = std::make_shared<const Staged>(e, call[0], call.rest);
  return make_function(
      e, "", [function](Elaborator& caller, const Arguments& given) { return (*function)(caller, given); });
}

Value attempt(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const ir::Values inputs = leaves(call[1]);
  ir::Block* block = e.ir.open(Role::Function, inputs);
  Value result;
  {
    const Inside inside(e.ir, block);
    result = call_with(e, call[0], {with_leaves(call[1], block->parameters)});
  }
  if (!is_data(result, e.ir.block())) {
    e.fail("type-mismatch", fmt::format("`attempt` needs data, but this gives {}", describe(result)),
           "give numbers, arrays or records of them");
  }
  block->yields = leaves(result);
  passes::prune_block(e.program.module, *block);
  const Saved site(e.ir.site);
  const Softened softened = soften_checks(e.ir, *block, inputs);
  return Record{{{"value", with_leaves(result, softened.values)}, {"valid", plain(softened.valid)}}};
}

}  // namespace

void add_staging_primitives(Primitives& table) {
  table["staged"] = {"f, ...", staged};
  table["attempt"] = {"f, x", attempt};
}

}  // namespace bnm::elaborate
