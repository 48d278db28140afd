#include "compiler/elaborate/local_terms.h"

#include <algorithm>

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/element_reads.h"
#include "compiler/elaborate/scalarise.h"
#include "compiler/elaborate/split_sums.h"
#include "compiler/ir/rewriter.h"
#include "compiler/passes/prune.h"

namespace bnm::elaborate {
namespace {

using Inside = ir::Builder::Inside;
using Role = ir::Block::Role;

// Emits the positions that a term reads, and nothing that depends on z or x.
class Positions : public ir::Rewriter {
 public:
  Positions(ir::Builder& builder, const ir::Block& term) : Rewriter(builder), reads_(term) {}

  void rewrite(const ir::Op& op) override {
    if (reads_.is_element(op)) {
      add((*this)[op.operands[1]]);
    } else if (!reads_.of(op).has_any()) {
      Rewriter::rewrite(op);
    } else if (op.code == ir::Code::If && reads_.of(op.operands.front()).has_any()) {
      for (const ir::Block* branch : op.blocks) splice(*branch);
    } else if (op.code == ir::Code::If) {
      choose(op);
    }
  }

  ir::Values found;

 private:
  void add(ir::Value* position) {
    if (std::ranges::find(found, position) == found.end()) found.push_back(position);
  }

  // The two sides share places, and one that reads fewer elements fills them with -1.
  void choose(const ir::Op& op) {
    const ir::Values before = found;
    std::vector<ir::Block*> sides;
    for (const ir::Block* branch : op.blocks) {
      const Inside inside(builder_, sides.emplace_back(builder_.open(Role::Branch)));
      splice(*branch);
      sides.back()->yields.assign(found.begin() + std::ssize(before), found.end());
      found = before;
    }
    const std::size_t most = std::max(sides[0]->yields.size(), sides[1]->yields.size());
    if (most == 0) return;
    for (ir::Block* side : sides) side->yields.resize(most, builder_.integer(-1));
    for (ir::Value* position : builder_.branch((*this)[op.operands.front()], sides[0], sides[1]))
      add(position);
  }

  ElementReads reads_;
};

// Emits a term, with `read(position)` for each element of z.
class Reader : public ir::Rewriter {
 public:
  Reader(Elaborator& e, const ir::Block& term, Value read)
      : Rewriter(e.ir), e_(e), reads_(term), read_(std::move(read)) {}

  void rewrite(const ir::Op& op) override {
    if (!reads_.is_element(op)) return Rewriter::rewrite(op);
    const Value element = call_with(e_, read_, {plain((*this)[op.operands[1]])});
    bind(op.result(), as_int(e_, element, "an element of z"));
  }

 private:
  Elaborator& e_;
  ElementReads reads_;
  Value read_;
};

// The term's own z stands in the arguments, since neither rewriter uses it.
ir::Values arguments_of(Elaborator& e, const Family& family, const Value& turns, ir::Value* x) {
  ir::Values arguments = as_ints(e, turns, "the turns of a term");
  if (arguments.size() != family.counts.size()) e.fail("arguments", "a term takes one turn for each count");
  arguments.insert(arguments.end(), {family.term->parameters.end()[-2], x});
  return arguments;
}

Record describe_family(Elaborator& maker, const Family& family) {
  const auto positions = [family](Elaborator& e, const Arguments& given) -> Value {
    if (given.size() != 1) e.fail("arguments", "`positions` takes the turns of a term");
    const Saved site(e.ir.site);
    Positions finder(e.ir, *family.term);
    finder.splice(*family.term, arguments_of(e, family, given[0].value, family.term->parameters.back()));
    return plain(e.ir.pack(ir::Scalar::Int, finder.found));
  };
  const auto value = [family](Elaborator& e, const Arguments& given) -> Value {
    if (given.size() != 3) e.fail("arguments", "`value` takes the turns of a term, a function and x");
    const ir::Value* like = family.term->parameters.back();
    ir::Value* x = to_kind(e, as_number(e, given[2].value, "x"), Kind::Real).data;
    if (x->rank() != 1) e.fail("shape-mismatch", "x must be a vector");
    require_same_size(e, like->shape[0], x->shape[0], "x must have {} elements, but it has {}", "");
    const ir::Values arguments = arguments_of(e, family, given[0].value, e.ir.reshape(x, like->shape));
    const Saved site(e.ir.site);
    return plain(Reader(e, *family.term, given[1].value).splice(*family.term, arguments).front());
  };
  return {{{"counts", plain(maker.ir.pack(ir::Scalar::Int, family.counts))},
           {"positions", make_function(maker, "positions", positions)},
           {"value", make_function(maker, "value", value)}}};
}

Value local_terms(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const ir::Values like{as_number(e, call[1], call.role(1)).data, as_number(e, call[2], call.role(2)).data};
  if (like[0]->scalar != ir::Scalar::Int || like[0]->rank() != 1 || like[1]->scalar != ir::Scalar::Real ||
      like[1]->rank() != 1) {
    e.fail("type-mismatch", "`local_terms` takes a vector of ints and a vector of reals");
  }
  ir::Block* function = e.ir.open(Role::Function, like);
  std::vector<std::string> names;
  {
    const Inside inside(e.ir, function);
    const Value totals =
        call_with(e, call[0], {plain(function->parameters[0]), plain(function->parameters[1])});
    for (const Field& total : as_record(e, totals, "what `f` of `local_terms` gives").fields) {
      const Tensor& number = as_number(e, total.value, "each total");
      if (number.rank() > 0) e.fail("shape-mismatch", "each total must be one number");
      names.push_back(total.name);
      function->yields.push_back(number.data);
    }
  }
  passes::prune_block(e.program.module, *function);
  const auto sums = split_sums(e.ir, *scalarise(e.ir, *function));
  Record result;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto& sum = sums[k];
    if (!sum) continue;
    Record families;
    for (const Family& family : *sum)
      families.set(std::to_string(families.fields.size()), describe_family(e, family));
    result.set(names[k], std::move(families));
  }
  return result;
}

}  // namespace

void add_local_terms_primitive(Primitives& table) { table["local_terms"] = {"f, z, x", local_terms}; }

}  // namespace bnm::elaborate
