#include "compiler/autodiff/sums.h"

#include <algorithm>

#include "compiler/passes/edit.h"

namespace bnm::autodiff {

using namespace ir;
using enum Code;

namespace {

// The array of which `value` is the element at these indices, or null.
const Value* array_read(const Value* value, std::span<Value* const> indices) {
  while (value->is(Reshape) && value->op->operands[0]->rank() == value->rank())
    value = value->op->operands[0];
  if (indices.empty()) return value;
  if (!value->is(Index) || value->op->operands[1] != indices.back()) return nullptr;
  return array_read(value->op->operands[0], indices.first(indices.size() - 1));
}

bool is_addition(const Value* sum, const Value* a, const Value* b) {
  Values indices;
  for (sum = array_read(sum, {});
       sum->is(Loop) && sum->op->results.size() == 1 && sum->op->loop.collects == 1;) {
    const Block& body = *sum->op->blocks.front();
    indices.push_back(body.parameters.front());
    sum = array_read(body.yields.front(), {});
  }
  if (!sum->is(Add)) return false;
  const Value* left = array_read(sum->op->operands[0], indices);
  const Value* right = array_read(sum->op->operands[1], indices);
  return (left == a && right == b) || (left == b && right == a);
}

// Follows the values that are one value plus terms that do not depend on it.
class Totals {
 public:
  explicit Totals(const Value* first) : totals_{first} {}

  [[nodiscard]] bool has(const Value* value) const { return totals_.contains(value); }
  [[nodiscard]] std::ptrdiff_t count(const Values& values) const {
    return std::ranges::count_if(values, [&](const Value* value) { return has(value); });
  }

  // False if the block puts them to any other use.
  bool follow(const Block& block) {
    return std::ranges::all_of(block.ops, [&](const Op* op) { return follow(*op); });
  }

 private:
  bool follow(const Op& op) {
    if (op.code == If) return follow_if(op);
    if (op.code == Loop) return follow_loop(op);
    const Values& in = op.operands;
    const std::ptrdiff_t uses = count(in);
    if (uses == 0) return true;
    if (op.code == Select ? uses != 2 : uses != 1) return false;
    if (op.code != Add && op.code != Select && op.code != Reshape && !reads_each_row(op) &&
        !(op.code == Subtract && has(in[0])) && !(op.code == Fma && has(in[2])))
      return false;
    totals_.insert(op.result());
    return true;
  }

  // Whether it is the read by which a map goes through all the rows of an array.
  static bool reads_each_row(const Op& op) {
    const Block& body = *op.block;
    return op.code == Index && body.role == Block::Role::Body && body.parameters.size() == 1 &&
           op.operands[1] == body.parameters.front() && op.operands[0]->shape.front() == body.count;
  }

  bool follow_if(const Op& op) {
    if (!follow(*op.blocks[0]) || !follow(*op.blocks[1])) return false;
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      if (has(op.blocks[0]->yields[k]) != has(op.blocks[1]->yields[k])) return false;
      if (has(op.blocks[0]->yields[k])) totals_.insert(op.results[k]);
    }
    return true;
  }

  // Whether the map reads one row of one total, and no other total, so that what it stacks is a total too.
  [[nodiscard]] bool is_made_by_row(const Block& body, const Value* row) const {
    int uses = 0;
    bool is_row_read = false;
    passes::for_each_use(*body.owner, [&](const Value* value, const Op& user) {
      if (!has(value)) return;
      ++uses;
      is_row_read = user.block == &body && reads_each_row(user);
    });
    return uses == 1 && is_row_read && row->block == &body;
  }

  bool follow_loop(const Op& op) {
    if (count(free_values(op)) == 0) return true;
    for (int k = 0; k < op.loop.carries; ++k) {
      if (!has(op.operands[k + 1])) continue;
      if (!is_running_sum(op, k)) return false;
      totals_.insert(op.results[k]);
    }
    const Block& body = *op.blocks.front();
    if (!follow(body)) return false;
    for (int k = 0; k < std::ssize(body.yields); ++k) {
      if (!has(body.yields[k])) continue;
      if (k >= op.loop.collects || op.loop.carries > 0 || !is_made_by_row(body, body.yields[k])) return false;
      totals_.insert(op.results[k]);
    }
    return true;
  }

  ValueSet totals_;
};

bool is_updated(const Value* array, ValueSet& seen) {
  if (!seen.insert(array).second || array->block->role == Block::Role::Merge) return false;
  if (array->rank() == 0) return false;
  if (array->is(Update)) return true;
  if (array->is(Reshape)) return is_updated(array->op->operands.front(), seen);
  const Op* op = array->op != nullptr ? array->op : array->block->owner;
  if (op == nullptr || (op->code != If && op->code != Loop)) return false;
  const int k = passes::place_of(array) - (array->op == nullptr ? 1 : 0);
  if (op->code == If)
    return is_updated(op->blocks[0]->yields[k], seen) || is_updated(op->blocks[1]->yields[k], seen);
  return is_updated(op->blocks.front()->yields[k], seen) ||
         (k < op->loop.carries && is_updated(op->operands[k + 1], seen));
}

}  // namespace

bool is_running_sum(const Op& loop, int k) {
  const Block& block = *loop.blocks.back();
  if (block.role == Block::Role::Merge)
    return is_addition(block.yields[k], block.parameters[k], block.parameters[loop.loop.carries + k]);
  Totals totals(block.parameters[k + 1]);
  return totals.follow(block) && totals.has(block.yields[k]) && totals.count(block.yields) == 1;
}

bool is_updated(const Value* array) {
  ValueSet seen;
  return is_updated(array, seen);
}

bool needs_tape(const Op& op, const ValueSet& active) {
  for (int k = 0; k < op.loop.carries; ++k) {
    if (active.contains(op.blocks.front()->parameters[k + 1]) && !is_running_sum(op, k)) return true;
  }
  return false;
}

}  // namespace bnm::autodiff
