// Primitives that ask how a computation is built, or put it off.
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/deferred.h"
#include "compiler/elaborate/primitives.h"
#include "compiler/ir/dependence.h"

namespace bnm::elaborate {
namespace {

Value once(const PrimitiveCall& call) {
  struct Memo {
    Value make;
    ir::Block* block;
    Context context;
    std::optional<Value> made;
  };
  const auto memo = std::make_shared<Memo>(call[0], call.e.ir.block(), call.e.context);
  return make_function(call.e, "", [memo](Elaborator& e, const Arguments&) {
    if (!memo->made) {
      const ir::Builder::Inside inside(e.ir, memo->block);
      const Saved context(e.context, memo->context);
      memo->made = call_with(e, memo->make, {});
    }
    return memo->made.value();
  });
}

Value dependence(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const Tensor& x = as_tensor(e, call[1], call.role(1));
  ir::Block* unused = e.ir.open(ir::Block::Role::Function, {x.data});
  {
    const ir::Builder::Inside inside(e.ir, unused);
    unused->yields = leaves(call_with(e, call[0], {x.with(unused->parameters[0])}));
  }
  auto worst = ir::Dependence::None;
  for (const ir::Dependence each : ir::trace_dependence(*unused, unused->parameters[0]))
    worst = std::max(worst, each);
  constexpr std::array kNames{"none", "by row", "any"};
  return make_string(e, kNames[static_cast<std::size_t>(worst)]);
}

Value has_dimension(const PrimitiveCall& call) {
  const Tensor& x = as_number(call.e, call[0], call.role(0));
  return plain(call.e.ir.boolean(!x.dimension.is_none()));
}

Value same_dimension(const PrimitiveCall& call) {
  return plain(call.e.ir.boolean(
      dimensions_agree(as_number(call.e, call[0], call.role(0)), as_number(call.e, call[1], call.role(1)))));
}

}  // namespace

void add_structure_primitives(Primitives& table) {
  table["differentiating"] = {
      "", [](const PrimitiveCall& call) { return plain(call.e.ir.boolean(call.e.context.derivatives > 0)); }};
  table["once"] = {"f", once};
  table["dependence"] = {"f, x", dependence};
  table["has_dimension"] = {"x", has_dimension};
  table["same_dimension"] = {"a, b", same_dimension};
  table["deferred"] = {"table, needs", [](const PrimitiveCall& call) {
                         return defer(call.e, call[0], as_record(call.e, call[1], call.role(1)));
                       }};
}

}  // namespace bnm::elaborate
