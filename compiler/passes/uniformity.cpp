#include "compiler/passes/uniformity.h"

#include <algorithm>

namespace bnm::passes {

using namespace ir;

Uniformity::Uniformity(const Op& lane_loop) : body_(lane_loop.blocks.front()) {
  for (const Block* block : lane_loop.blocks) {
    for (const Value* parameter : block->parameters) vary(parameter);
  }
  set(body_->parameters.front(), {Variation::Consecutive, 1});
  // Everything starts uniform and only ever varies more, so this ends.
  while (changed_) {
    changed_ = false;
    for (const Block* block : lane_loop.blocks) visit(*block, false);
  }
}

Variation Uniformity::operator[](const Value* value) const {
  if (const auto found = facts_.find(value); found != facts_.end()) return found->second.variation;
  return value->rank() == 0 ? Variation::Uniform : Variation::Shared;
}

std::int64_t Uniformity::stride(const Value* value) const {
  const auto found = facts_.find(value);
  return found == facts_.end() ? 0 : found->second.stride;
}

bool Uniformity::diverges(const Op& op) const {
  if (!is_uniform(op.operands.front())) return true;
  return op.code == Code::Loop && op.loop.conditional && !is_uniform(op.blocks.front()->parameters[1]);
}

void Uniformity::visit(const Block& block, bool divergent) {
  if (divergent) divergent_.insert(&block);
  for (const Op* op : block.ops) {
    if (is_scalar(op->code)) {
      visit_scalar(*op);
    } else if (op->code == Code::Index || op->code == Code::Reshape) {
      visit_index(*op);
    } else if (op->code == Code::If) {
      visit_if(*op);
    } else if (op->code == Code::Loop) {
      visit_loop(*op);
    } else {
      const bool writes = op->code == Code::Update || op->code == Code::Copy;
      if (all_uniform(op->operands) && !(writes && divergent)) continue;
      for (const Value* result : op->results) vary(result);
      if (op->code == Code::Update) vary_if_copy(op->operands.front());
    }
  }
}

void Uniformity::visit_scalar(const Op& op) {
  if (all_uniform(op.operands)) return;
  const std::int64_t step = stride_of_result(op);
  set(op.result(), {step == 0 ? Variation::Varying : Variation::Consecutive, step});
}

// 0 unless the result is consecutive. Strides wrap, as ints do.
std::int64_t Uniformity::stride_of_result(const Op& op) const {
  const auto is_varying = [&](const Value* value) { return (*this)[value] == Variation::Varying; };
  if (op.result()->scalar != Scalar::Int || std::ranges::any_of(op.operands, is_varying)) return 0;
  const auto step = [&](int k) { return static_cast<std::uint64_t>(stride(op.operands[k])); };
  const auto factor = [&](int k) {
    return static_cast<std::uint64_t>(constant_int(op.operands[k]).value_or(0));
  };
  switch (op.code) {
    case Code::Add:
      return static_cast<std::int64_t>(step(0) + step(1));
    case Code::Subtract:
      return static_cast<std::int64_t>(step(0) - step(1));
    case Code::Negate:
      return static_cast<std::int64_t>(-step(0));
    case Code::Multiply:
      return static_cast<std::int64_t>((step(0) * factor(1)) + (step(1) * factor(0)));
    default:
      return 0;
  }
}

void Uniformity::visit_index(const Op& op) {
  if (all_uniform(op.operands)) return;
  Variation variation = (*this)[op.operands.front()];
  if (op.result()->rank() == 0) {
    variation = Variation::Varying;
  } else if (variation == Variation::Shared) {
    variation = Variation::View;
  } else if (variation == Variation::Private && !is_uniform(op.operands[1])) {
    variation = Variation::PrivateView;
  }
  set(op.result(), {variation});
}

void Uniformity::visit_if(const Op& op) {
  const bool parts = diverges(op);
  for (const Block* branch : op.blocks) {
    visit(*branch, parts || is_divergent(op.block));
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      if (parts || !is_uniform(branch->yields[k])) vary(op.results[k]);
    }
  }
}

void Uniformity::visit_loop(const Op& op) {
  const Block& body = *op.blocks.front();
  const bool parts = diverges(op);
  const auto carries = static_cast<std::size_t>(op.loop.carries);
  for (std::size_t k = 0; k < carries; ++k) {
    const Value* carry = body.parameters[k + 1];
    if (parts || !is_uniform(op.operands[k + 1]) || (carry->rank() > 0 && is_divergent(op.block)))
      vary(carry);
  }
  visit(body, parts || is_divergent(op.block));
  for (std::size_t k = 0; k < op.results.size(); ++k) {
    const bool is_length = k >= body.yields.size();
    const Value* source = is_length ? body.yields[k - op.loop.appends]->shape.front() : body.yields[k];
    if (parts || !is_uniform(source) || (k < carries && !is_uniform(body.parameters[k + 1]))) {
      vary(op.results[k]);
      if (k >= carries) continue;
      vary(body.parameters[k + 1]);
      vary_if_copy(op.operands[k + 1]);
    }
  }
}

bool Uniformity::all_uniform(const Values& values) const {
  return std::ranges::all_of(values, [&](const Value* value) { return is_uniform(value); });
}

void Uniformity::set(const Value* value, Fact fact) {
  const auto [entry, is_new] = facts_.try_emplace(value, fact);
  changed_ = changed_ || is_new || entry->second != fact;
  entry->second = fact;
}

void Uniformity::vary(const Value* value) {
  set(value, {value->rank() == 0 ? Variation::Varying : Variation::Private});
}

void Uniformity::vary_if_copy(const Value* value) {
  if (value->is(Code::Copy) && body_->encloses(value->block)) vary(value);
}

}  // namespace bnm::passes
