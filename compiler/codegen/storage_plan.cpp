#include "compiler/codegen/storage_plan.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/rewriter.h"
#include "compiler/passes/storage.h"

namespace bnm::codegen {
namespace {

using namespace ir;
using passes::continued;

bool any_in(const Values& values, const std::unordered_set<const Value*>& set) {
  return std::ranges::any_of(values, [&](const Value* value) { return set.contains(value); });
}

bool has_check_between(const Block& block, const Op* first, const Op* last) {
  return std::any_of(std::ranges::find(block.ops, first), std::ranges::find(block.ops, last),
                     [](const Op* op) { return op->code == Code::Check; });
}

}  // namespace

const Values& StoragePlan::arrays_used(const Op& op) {
  const auto [entry, is_new] = arrays_used_.try_emplace(&op);
  if (is_new && !is_scalar(op.code)) {
    entry->second = free_values(op);
    std::erase_if(entry->second, [](const Value* value) { return value->rank() == 0; });
  }
  return entry->second;
}

// The arrays in whose storage a result may lie.
Values StoragePlan::shares_storage_with(const Value* result) {
  if (result->rank() == 0) return {};
  if (result->is(Code::If)) return passed_on(result);
  if (result->is(Code::Index)) return {result->op->operands.front()};
  Value* earlier = continued(result);
  return earlier == nullptr ? Values{} : Values{earlier};
}

// The arrays from outside an If in whose storage its result may lie.
const Values& StoragePlan::passed_on(const Value* result) {
  if (const auto known = passed_on_.find(result); known != passed_on_.end()) return known->second;
  Values found;
  ValueSet seen;
  for (const Block* branch : result->op->blocks) {
    for (Values pending{branch->yields[passes::place_of(result)]}; !pending.empty();) {
      Value* array = pending.back();
      pending.pop_back();
      if (!seen.insert(array).second) continue;
      if (array->block != branch) {
        found.push_back(array);
      } else {
        std::ranges::copy(shares_storage_with(array), std::back_inserter(pending));
      }
    }
  }
  return passed_on_[result] = std::move(found);
}

// What may lie in the storage of the arrays, but for `successor` and what lies in its.
StoragePlan::ValueSet StoragePlan::aliases(const Block& block, const Values& arrays, const Value* successor) {
  ValueSet found(arrays.begin(), arrays.end());
  for (const Op* op : block.ops) {
    for (const Value* result : op->results) {
      if (result != successor && any_in(shares_storage_with(result), found)) found.insert(result);
    }
  }
  return found;
}

// The values that are array[the loop's index], if the loop uses the array in no other way and yields no part
// of it.
std::optional<Values> StoragePlan::rows_read(const Op& loop, const Value* array) {
  const auto has_array = [&](const Values& values) {
    return std::ranges::find(values, array) != values.end();
  };
  const Block& body = *loop.blocks.front();
  bool is_rowwise = !has_array(loop.operands);
  Values rows;
  for (const Block* block : loop.blocks) {
    is_rowwise = is_rowwise && !has_array(block->yields);
    walk(*block, [&](const Op& op) {
      if (op.code == Code::Index && op.operands[0] == array && op.operands[1] == body.parameters.front()) {
        if (op.result()->rank() > 0) rows.push_back(op.result());
      } else if (has_array(op.operands)) {
        is_rowwise = false;
      }
      for (const Block* inner : op.blocks) is_rowwise = is_rowwise && !has_array(inner->yields);
    });
  }
  // A row taken within an inner block would be hidden from `aliases`.
  const bool is_in_sight = std::ranges::all_of(rows, [&](const Value* row) { return row->block == &body; });
  if (!is_rowwise || !is_in_sight || any_in(body.yields, aliases(body, rows))) return std::nullopt;
  return rows;
}

// In `a = f(x); if rare { a = g(a) }`, it is f(x) that should be made where `a` will end up. That storage is
// then written once more at the end, so no other yield may lie in it.
const Value* StoragePlan::kept_by_one_branch(const Value* result) {
  const Block& block = *result->block;
  for (const Block* branch : result->op->blocks) {
    Value* kept = passes::first_in(*branch, branch->yields[passes::place_of(result)]);
    if (kept->block != &block || kept->shape != result->shape) continue;
    Value* first = passes::first_in(block, kept);
    if (first->block == &block && first->op != nullptr &&
        !any_in(block.yields, aliases(block, {first}, result)))
      return kept;
  }
  return nullptr;
}

std::optional<DirectWrite> StoragePlan::direct_write(const Block& body, const Value* yield,
                                                     const Values& old) {
  const Value* source = yield;
  const Op* last_reshape = nullptr;
  while (source->block == &body) {
    const Value* earlier = continued(source);
    if (earlier == nullptr && source->is(Code::If)) earlier = kept_by_one_branch(source);
    if (earlier == nullptr) break;
    if (last_reshape == nullptr && source->is(Code::Reshape)) last_reshape = source->op;
    source = earlier;
  }
  if (source->block != &body || source->op == nullptr || source->is(Code::Index)) return std::nullopt;
  const bool is_reshaped = last_reshape != nullptr;
  // The source fits the storage only once the check of its size has passed.
  if (is_reshaped && has_check_between(body, source->op, last_reshape)) return std::nullopt;
  if (is_reshaped && source->is(Code::If)) return std::nullopt;
  if (old.empty()) return DirectWrite{source, {}};

  const Op& maker = *source->op;
  const ValueSet overwritten = aliases(body, old, source);
  if (any_in(body.yields, overwritten)) return std::nullopt;
  for (const Op* later : std::views::reverse(body.ops)) {
    if (later == &maker) break;
    if (any_in(arrays_used(*later), overwritten)) return std::nullopt;
  }
  DirectWrite write{source, {}};
  for (Value* used : arrays_used(maker)) {
    if (!overwritten.contains(used)) continue;
    // An array of the same shape is either all of the old one or apart from it.
    if (maker.blocks.empty() || is_reshaped || used->shape != old.front()->shape) return std::nullopt;
    if (maker.code == Code::If) {
      write.old_rows.push_back(used);
      continue;
    }
    const std::optional<Values> rows = rows_read(maker, used);
    if (!rows) return std::nullopt;
    write.old_rows.insert(write.old_rows.end(), rows->begin(), rows->end());
  }
  return write;
}

std::vector<Replacement> StoragePlan::replacements(const Op& loop) {
  std::vector<Replacement> found;
  // `last_uses` frees the arrays of the main block one by one.
  if (loop.block->role == Block::Role::Main) return found;
  const auto is_free = [&](Value* array) {
    const bool is_made = array->is(Code::Product) || array->is(Code::Extern) || array->is(Code::Loop);
    return is_made && array->block == loop.block && continued(array) == nullptr &&
           std::ranges::find(found, array, &Replacement::old) == found.end();
  };
  for (const Value* collected : split(loop.loop, loop.results).collects) {
    for (Value* old : arrays_used(loop)) {
      if (old->scalar != collected->scalar || old->shape != collected->shape || !is_free(old)) continue;
      if (std::optional<DirectWrite> write = direct_write(*loop.block, collected, {old})) {
        found.push_back({old, std::move(*write)});
        break;
      }
    }
  }
  return found;
}

std::unordered_map<const Op*, Values> StoragePlan::last_uses(const Block& main) {
  std::unordered_map<const Value*, std::size_t> last;
  std::unordered_map<const Op*, Values> dying;
  for (std::size_t place = main.ops.size(); place-- > 0;) {
    const auto use = [&](const Value* array, std::size_t until) {
      last[array] = std::max(last[array], until);
    };
    const Op& op = *main.ops[place];
    for (const Value* array : arrays_used(op)) use(array, place);
    for (Value* result : op.results) {
      if (result->rank() == 0 || op.code == Code::Input) continue;
      use(result, place);
      const Values shared = shares_storage_with(result);
      for (const Value* array : shared) use(array, last[result]);
      if (shared.empty() && op.code != Code::If) dying[main.ops[last[result]]].push_back(result);
    }
  }
  return dying;
}

}  // namespace bnm::codegen
