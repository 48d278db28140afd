#include "compiler/elaborate/separation.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"
#include "compiler/ir/rewriter.h"

namespace bnm::elaborate {
namespace {

using ir::Code;

// What a value depends on, as bits: the term's three arguments, and anything that is made inside the loop.
using Uses = unsigned;
constexpr Uses kSynapse = 1, kSource = 2, kTarget = 4, kTime = 8;
constexpr std::size_t kMostProducts = 8;

enum class Side : std::uint8_t { Synapse, Source, Target };

Side side_of(Uses uses) {
  if ((uses & (kSynapse | kSource)) == 0) return Side::Target;
  return (uses & (kSynapse | kTarget)) == 0 ? Side::Source : Side::Synapse;
}

bool changes_by_synapse(Uses uses) { return side_of(uses) == Side::Synapse && (uses & kTime) != 0; }

struct Factor {
  ir::Value* value;
  Code code = Code::Multiply;  // Or Divide.
};
using Product = std::vector<Factor>;
using Sum = std::vector<Product>;

Sum plus(Sum a, const Sum& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Sum times(const Sum& a, const Sum& b) {
  Sum sum;
  for (const Product& left : a) {
    for (const Product& right : b) {
      sum.push_back(left);
      sum.back().insert(sum.back().end(), right.begin(), right.end());
    }
  }
  return sum;
}

// The block just outside the outermost loop with a state that has begun since `anchor` was made.
ir::Block* home_of(const Elaborator& e, const ir::Value* anchor) {
  ir::Block* home = anchor->block;
  for (ir::Block* block = e.ir.block(); block != nullptr && block != anchor->block; block = block->parent) {
    if (block->role == ir::Block::Role::Body && block->parameters.size() > 1) home = block->parent;
  }
  return home;
}

// The term, specialised once, from which any factor can be copied.
class Term {
 public:
  Term(Elaborator& e, const Value& function, const ir::Values& sizes, const ir::Block* home)
      : home_(home), block_(e.ir.open(ir::Block::Role::Function, sizes)) {
    std::vector<Value> arguments;
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      block_->parameters[k]->range = {0, std::max<std::int64_t>(sizes[k]->range.high, 1) - 1};
      uses_[block_->parameters[k]] = 1U << k;
      arguments.emplace_back(plain(block_->parameters[k]));
    }
    const ir::Builder::Inside inside(e.ir, block_);
    const Saved stream(e.context.stream, stream_for_turn(e, block_->parameters.front()));
    result = arithmetic_operand(e, call_with(e, function, arguments), Kind::Real);
    for (const ir::Op* op : block_->ops) {
      Uses all = 0;
      for (const ir::Value* value : ir::free_values(*op)) all |= uses(value);
      for (const ir::Value* value : op->results) uses_[value] = all;
      if (op->results.empty()) guards_.emplace_back(op, all);
    }
  }

  // Empty if the term is better taken whole.
  [[nodiscard]] Sum products(ir::Builder& builder) const {
    if (result.rank() > 0 || std::ranges::any_of(guards_, changes_by_synapse, &Guard::second)) return {};
    return expand(builder, result.data);
  }

  [[nodiscard]] bool is_steady(const Product& product) const {
    return std::ranges::none_of(product, [&](const Factor& f) { return changes_by_synapse(uses(f.value)); });
  }

  // Emits the product of the factors on one side. `at` has a value for each argument that the side may read.
  ir::Value* emit(ir::Builder& builder, Product product, Side side, const ir::Values& at) const {
    const bool takes_all = side == Side::Synapse && !is_steady(product);
    std::erase_if(product, [&](const Factor& factor) { return side_of(uses(factor.value)) != side; });
    std::unordered_set<const ir::Op*> needed;
    for (const Factor& factor : product) mark(factor.value->op, needed);
    for (const auto& [guard, used] : guards_) {
      const bool is_own = side_of(used) == side || (side == Side::Source && (used & ~kTime) == 0);
      if (is_own || takes_all || (side == Side::Synapse && (used & kTime) == 0)) mark(guard, needed);
    }
    const Saved site(builder.site);
    ir::Rewriter copier(builder);
    copier.bind(block_->parameters, at);
    for (const ir::Op* op : block_->ops) {
      if (needed.contains(op)) copier.rewrite(*op);
    }
    ir::Value* total = builder.real(1);
    for (const Factor& factor : product) total = builder.apply(factor.code, {total, copier[factor.value]});
    return total;
  }

  Tensor result;

 private:
  using Guard = std::pair<const ir::Op*, Uses>;

  [[nodiscard]] Uses uses(const ir::Value* value) const {
    if (value->block == block_) return uses_.at(value);
    return value->block->encloses(home_) ? 0 : kTime;
  }

  void mark(const ir::Op* op, std::unordered_set<const ir::Op*>& needed) const {
    if (op == nullptr || op->block != block_ || !needed.insert(op).second) return;
    for (const ir::Value* value : ir::free_values(*op)) mark(value->op, needed);
  }

  const Sum& expand(ir::Builder& builder, ir::Value* value) const {
    if (const auto known = sums_.find(value); known != sums_.end()) return known->second;
    Sum sum = changes_by_synapse(uses(value)) ? distribute(builder, *value->op) : Sum{};
    if (sum.empty() || sum.size() > kMostProducts) sum = {{{value}}};
    return sums_[value] = std::move(sum);
  }

  Sum distribute(ir::Builder& builder, const ir::Op& op) const {
    const auto operand = [&](int k) { return expand(builder, op.operands[k]); };
    const Sum minus_one{{{builder.real(-1)}}};
    switch (op.code) {
      case Code::Add:
        return plus(operand(0), operand(1));
      case Code::Subtract:
        return plus(operand(0), times(minus_one, operand(1)));
      case Code::Negate:
        return times(minus_one, operand(0));
      case Code::Multiply:
        return times(operand(0), operand(1));
      case Code::Fma:
        return plus(times(operand(0), operand(1)), operand(2));
      case Code::Divide:
        return times(operand(0), {{{op.operands[1], Code::Divide}}});
      default:
        return {};
    }
  }

  const ir::Block* home_;
  ir::Block* block_;
  std::unordered_map<const ir::Value*, Uses> uses_;
  std::vector<Guard> guards_;
  mutable std::unordered_map<const ir::Value*, Sum> sums_;
};

// A function of the arguments that this side may read. The target's factor has the term's unit.
Value factor_function(const Elaborator& maker, const std::shared_ptr<const Term>& term,
                      const Product& product, Side side) {
  return make_function(maker, "", [=](Elaborator& e, const Arguments& arguments) -> Value {
    if (arguments.size() != (side == Side::Synapse ? 3 : 1))
      e.fail("arguments", "a synapse's factor takes three indices, and a source's or target's takes one");
    ir::Values at;
    for (const Argument& argument : arguments) at.push_back(as_int(e, argument.value, "an index"));
    at.resize(3, at.front());
    ir::Value* factor = term->emit(e.ir, product, side, at);
    return side == Side::Target ? term->result.with(factor) : plain(factor);
  });
}

Value separate(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const ir::Values sizes{as_size(e, call[1], call.role(1)), as_size(e, call[2], call.role(2)),
                         as_size(e, call[3], call.role(3))};
  const auto term =
      std::make_shared<const Term>(e, call[0], sizes, home_of(e, as_tensor(e, call[4], call.role(4)).data));
  Record parts;
  for (const Product& product : term->products(e.ir)) {
    parts.set(std::to_string(parts.fields.size()),
              Record{{{"synapse", factor_function(e, term, product, Side::Synapse)},
                      {"source", factor_function(e, term, product, Side::Source)},
                      {"target", factor_function(e, term, product, Side::Target)},
                      {"is_steady", plain(e.ir.boolean(term->is_steady(product)))}}});
  }
  return parts;
}

Value beforehand(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  if (ir::Block* home = home_of(e, as_tensor(e, call[1], call.role(1)).data); home != e.ir.block()) {
    const ir::Builder::Inside at_home(e.ir, home);
    ir::Block* draft = e.ir.open(ir::Block::Role::Function);
    Value made;
    {
      const ir::Builder::Inside inside(e.ir, draft);
      const Saved stream(e.context.stream, {e.root_key});
      made = call_with(e, call[0], {});
    }
    draft->yields = leaves(made);
    ir::Values used = draft->yields;
    for (const ir::Op* op : draft->ops) std::ranges::copy(ir::free_values(*op), std::back_inserter(used));
    const Saved site(e.ir.site);
    if (is_data(made, home) &&
        std::ranges::all_of(used, [&](const ir::Value* v) { return v->block->encloses(draft); }))
      return with_leaves(made, ir::Rewriter(e.ir).splice(*draft));
  }
  return call_with(e, call[0], {});
}

}  // namespace

void add_separation_primitives(Primitives& table) {
  table["separate"] = {"term, count, n_sources, n_targets, anchor", separate};
  table["beforehand"] = {"f, anchor", beforehand};
}

}  // namespace bnm::elaborate
