#include "compiler/passes/check_sums_once.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/ir/evaluate.h"
#include "compiler/passes/carries.h"
#include "compiler/passes/prune.h"
#include "compiler/passes/rebuild.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

struct Sum {
  int carry;
  int site;  // Of its Check.
};

using Sums = std::unordered_map<const Op*, std::vector<Sum>>;

bool merges_by_adding(const Op& loop, int k) {
  const Block& merge = *loop.blocks.back();
  const Values sides{merge.parameters[k], merge.parameters[loop.loop.carries + k]};
  return merge.yields[k]->is(Add) && std::ranges::is_permutation(merge.yields[k]->op->operands, sides);
}

Sums find_sums(const Module& module) {
  Sums sums;
  walk(*module.main, [&](const Op& op) {
    for (int k = 0; k < op.loop.carries; ++k) {
      if (op.results[k]->scalar != Scalar::Int || (op.is_parallel() && !merges_by_adding(op, k))) continue;
      const std::optional<Accumulation> found = find_accumulation(op, k);
      if (found && found->code == Add && found->overflow != nullptr)
        sums[&op].push_back({k, found->overflow->site});
    }
  });
  return sums;
}

std::optional<Range> range_of_total(const Value* first, const Value* term, const Value* count) {
  const std::optional<Range> added = exact_range(Multiply, term->range, {0, count->range.high});
  return added ? exact_range(Add, first->range, *added) : std::nullopt;
}

// Each sum gets a real twin. A total that has wrapped is at least 2^64 from that, far more than its rounding.
class SumChecker : public Rewriter {
 public:
  SumChecker(Builder& builder, const Sums& sums) : Rewriter(builder), sums_(sums) {}

  void rewrite(const Op& op) override {
    if (op.code == AddOverflows && merged_.contains(op.operands[0]) && merged_.contains(op.operands[1]))
      return bind(op.result(), builder_.boolean(false));
    const auto found = sums_.find(&op);
    found == sums_.end() ? Rewriter::rewrite(op) : rewrite_loop(op, found->second);
  }

 private:
  void rewrite_loop(const Op& loop, const std::vector<Sum>& sums) {
    const int own = loop.loop.carries;
    Values firsts = (*this)[std::span(loop.operands).subspan(1)];
    for (const Sum& sum : sums) firsts.push_back(builder_.apply(ToReal, {firsts[sum.carry]}));
    Block* body = builder_.open_body((*this)[loop.operands.front()], firsts);
    LoopYields yields;
    Values terms;
    {
      const Builder::Inside inside(builder_, body);
      Values arguments(body->parameters.begin(), body->parameters.begin() + own + 1);
      for (const Sum& sum : sums) arguments[sum.carry + 1] = builder_.integer(0);
      yields = split(loop.loop, splice(*loop.blocks.front(), arguments));
      for (const Sum& sum : sums) {
        Value* term = terms.emplace_back(yields.carries[sum.carry]);
        Value* twin = body->parameters[yields.carries.size() + 1];
        yields.carries[sum.carry] = builder_.apply(Add, {body->parameters[sum.carry + 1], term});
        yields.carries.push_back(builder_.apply(Add, {twin, builder_.apply(ToReal, {term})}));
      }
    }
    Block* merge = loop.is_parallel() ? merge_with_twins(loop, sums, firsts) : nullptr;
    builder_.site = loop.site;
    Values results = builder_.loop(body, firsts, yields, loop.loop, merge);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      Value* total = results[sums[k].carry];
      if (const auto range = range_of_total(firsts[sums[k].carry], terms[k], body->count)) {
        total->range = *range;
      } else {
        check(total, results[own + k], sums[k].site);
      }
    }
    results.erase(results.begin() + own, results.begin() + std::ssize(firsts));
    bind(loop.results, results);
  }

  Block* merge_with_twins(const Op& loop, const std::vector<Sum>& sums, const Values& firsts) {
    const Block& old = *loop.blocks.back();
    const int own = loop.loop.carries;
    for (const Sum& sum : sums) merged_.insert({old.parameters[sum.carry], old.parameters[own + sum.carry]});
    Values both = firsts;
    both.insert(both.end(), firsts.begin(), firsts.end());
    Block* merge = builder_.open(Block::Role::Merge, both);
    const Builder::Inside inside(builder_, merge);
    const auto left = merge->parameters.begin(), right = left + std::ssize(firsts);
    Values arguments(left, left + own);
    arguments.insert(arguments.end(), right, right + own);
    merge->yields = splice(old, arguments);
    for (int k = own; k < std::ssize(firsts); ++k)
      merge->yields.push_back(builder_.apply(Add, {left[k], right[k]}));
    return merge;
  }

  void check(Value* total, Value* twin, int old_site) {
    std::vector<Site>& sites = builder_.module().sites;
    Site site{sites[old_site].diagnostic, {Site::Shown{}}};
    site.diagnostic.message = "a sum of about {} does not fit in an int";
    builder_.site = static_cast<int>(sites.size());
    sites.push_back(std::move(site));
    Value* gap = builder_.apply(Abs, {builder_.apply(Subtract, {twin, builder_.apply(ToReal, {total})})});
    builder_.check(builder_.apply(Less, {gap, builder_.real(0x1p63)}), {twin});
  }

  const Sums& sums_;
  Versions merged_;  // The parameters of merges that are sums.
};

}  // namespace

void check_sums_once(Module& module) {
  const Sums sums = find_sums(module);
  if (sums.empty()) return;
  rebuild<SumChecker>(module, sums);
  prune(module);
}

}  // namespace bnm::passes
