#include "compiler/autodiff/polynomials.h"

#include <algorithm>
#include <cmath>

namespace bnm::autodiff {

using namespace ir;
using enum Code;

bool Polynomials::includes(Code code) {
  return code == Add || code == Subtract || code == Negate || code == Multiply || code == Fma;
}

void Polynomials::pull(const Op& op, const Values& operands, const std::vector<int>& places) {
  if (adjoints_.has(op.result())) {
    Value* seed = adjoints_.take_dense(op.result());
    add(op.result(), {seed, {seed}});
  }
  const auto entry = terms_.extract(op.result());
  if (!entry) return;
  for (const int k : places) {
    Term term = entry.mapped();
    const bool has_factor = (op.code == Multiply || op.code == Fma) && k < 2;
    term.needs_test =
        term.needs_test || (has_factor && !std::isfinite(constant_real(operands[1 - k]).value_or(NAN)));
    term.value = chain(builder_, op.code, operands, nullptr, k, term.value, Mode::Forward);
    add(op.operands[k], term);
  }
}

void Polynomials::flush(Value* value) {
  if (const auto entry = terms_.extract(value)) adjoints_.add(value, tested(entry.mapped()));
}

void Polynomials::flush() {
  while (!terms_.empty()) flush(terms_.begin()->first);
}

Value* Polynomials::tested(const Term& term) {
  return term.needs_test ? unless_zero(builder_, term.seeds, term.value, mode_) : term.value;
}

void Polynomials::add(Value* value, const Term& term) {
  constexpr std::size_t kMostSeeds = 4;
  const auto [entry, is_new] = terms_.emplace(value, term);
  if (is_new) return;
  Term sum{};
  std::ranges::set_union(entry->second.seeds, term.seeds, std::back_inserter(sum.seeds), ById{});
  const bool starts_anew = sum.seeds.size() > kMostSeeds;
  for (const Term& part : {entry->second, term}) {
    const bool waits = part.seeds == sum.seeds && !starts_anew;
    sum.needs_test = sum.needs_test || (waits && part.needs_test);
    sum.value = autodiff::add(builder_, sum.value, waits ? part.value : tested(part));
  }
  if (starts_anew) sum.seeds = {sum.value};
  entry->second = std::move(sum);
}

}  // namespace bnm::autodiff
