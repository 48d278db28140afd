#include "compiler/elaborate/difference.h"

#include <algorithm>
#include <map>

namespace bnm::elaborate {
namespace {

using ir::Code;

// The coefficient of each product of values, which are named by their ids. Arithmetic wraps, as the IR's
// does.
using Polynomial = std::map<std::vector<int>, std::uint64_t>;

Polynomial add(Polynomial sum, const Polynomial& more, std::uint64_t sign) {
  for (const auto& [factors, coefficient] : more) sum[factors] += sign * coefficient;
  std::erase_if(sum, [](const auto& term) { return term.second == 0; });
  return sum;
}

Polynomial expand(const ir::Value* value, int depth) {
  if (const auto constant = ir::constant_int(value))
    return add({}, {{{}, static_cast<std::uint64_t>(*constant)}}, 1);
  if (depth == 0 || !(value->is(Code::Add) || value->is(Code::Subtract) || value->is(Code::Multiply))) {
    return {{{value->id}, 1}};
  }
  const Polynomial a = expand(value->op->operands[0], depth - 1);
  const Polynomial b = expand(value->op->operands[1], depth - 1);
  if (!value->is(Code::Multiply)) return add(a, b, value->is(Code::Add) ? 1 : -1);
  Polynomial product;
  for (const auto& [first, x] : a) {
    for (const auto& [second, y] : b) {
      std::vector<int> factors;
      std::ranges::merge(first, second, std::back_inserter(factors));
      product[factors] += x * y;
    }
  }
  return product;
}

}  // namespace

ir::Value* difference(ir::Builder& builder, ir::Value* a, ir::Value* b) {
  constexpr int kDepth = 4;
  const Polynomial subtracted = expand(b, kDepth);
  const Polynomial rest = add(expand(a, kDepth), subtracted, -1);
  const bool cancels = std::ranges::any_of(
      subtracted, [&](const auto& term) { return !term.first.empty() && !rest.contains(term.first); });
  if (!cancels) return builder.apply(Code::Subtract, {a, b});
  ir::Value* sum = builder.integer(0);
  for (const auto& [factors, coefficient] : rest) {
    ir::Value* term = builder.integer(static_cast<std::int64_t>(coefficient));
    for (const int id : factors) term = builder.apply(Code::Multiply, {term, &builder.module().values[id]});
    sum = builder.apply(Code::Add, {sum, term});
  }
  return sum;
}

}  // namespace bnm::elaborate
