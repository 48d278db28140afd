#include "compiler/passes/insert_copies.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/passes/storage.h"

namespace bnm::passes {

using namespace ir;

namespace {

using Arrays = std::unordered_set<Value*>;

// The nearest block that runs again for each turn of a loop, or else the main block.
const Block* turn_of(const Block* block) {
  while (block->role == Block::Role::Branch) block = block->parent;
  return block;
}

// Views and the results of Ifs borrow the storage of other arrays, their owners. An Update or a carry takes
// over its operand's storage when that is dead, and so is an owner too.
class Owners {
 public:
  const std::vector<const Value*>& of(const Value* array) {
    array = viewed(array);
    if (const auto found = owners_.find(array); found != owners_.end()) return found->second;
    std::vector<const Value*> owners;
    if (array->is(Code::If)) {
      std::ranges::set_union(of(array->op->blocks[0]->yields[place_of(array)]),
                             of(array->op->blocks[1]->yields[place_of(array)]), std::back_inserter(owners));
    } else {
      owners = {array};
    }
    return owners_[array] = std::move(owners);
  }

  bool overlap(const Value* a, const Value* b) {
    const std::vector<const Value*>& others = of(b);
    return std::ranges::any_of(of(a),
                               [&](const Value* owner) { return std::ranges::binary_search(others, owner); });
  }

  // Whether the array is surely all of some storage that code in `block` may write.
  bool is_writable(const Value* array, const Block* block) {
    return is_whole(array) && std::ranges::all_of(of(array), [&](const Value* owner) {
             return turn_of(owner->block) == turn_of(block) && !owner->is(Code::Input) &&
                    !owner->is(Code::Pack) &&
                    (owner->op != nullptr || owner->block->role == Block::Role::Body);
           });
  }

 private:
  bool is_whole(const Value* array) {
    if (!array->is(Code::If)) return !is_view(array);
    if (const auto found = whole_.find(array); found != whole_.end()) return found->second;
    const bool whole = std::ranges::all_of(
        array->op->blocks, [&](const Block* branch) { return is_whole(branch->yields[place_of(array)]); });
    return whole_[array] = whole;
  }

  std::unordered_map<const Value*, std::vector<const Value*>> owners_;  // Sorted.
  std::unordered_map<const Value*, bool> whole_;
};

class Copier {
 public:
  explicit Copier(Module& module) : module_(module), overwritten_(find_overwritten(module)) {}

  void run() {
    walk(*module_.main, [&](const Op& op) { collect_carries_first(op); });
    copy_in_branches(*module_.main);
    visit(*module_.main, {});
  }

 private:
  Op* copy_of(Value*& array, Block* block, int site) {
    Op* copy = new_op(module_, block, Code::Copy, {array}, site);
    array = new_result(module_, copy, array->scalar, array->shape);
    array->range = copy->operands.front()->range;
    return copy;
  }

  // A carry that is collected as it came in is copied to its row at once, and is then free to change.
  void collect_carries_first(const Op& loop) {
    for (int k = 0; k < loop.loop.collects; ++k) {
      Block* body = loop.blocks.front();
      Value*& row = body->yields[loop.loop.carries + k];
      if (row->rank() > 0 && row->op == nullptr && row->block == body)
        body->ops.insert(body->ops.begin(), copy_of(row, body, loop.site));
    }
  }

  // In `if full { buffer = zeros }; buffer[i] = x`, the copy belongs in the branch and not in every turn.
  void copy_in_branches(const Block& block) {
    for (Op* op : block.ops) {
      for (const Block* inner : op->blocks) copy_in_branches(*inner);
      if (op->code != Code::If) continue;
      for (std::size_t k = 0; k < op->results.size(); ++k) {
        if (!overwritten_[op->results[k]]) continue;
        for (Block* branch : op->blocks) {
          if (owners_.is_writable(branch->yields[k], branch)) continue;
          branch->ops.push_back(copy_of(branch->yields[k], branch, op->site));
        }
      }
    }
  }

  // Goes backwards from the arrays that are used after the block, and gives those used after its start.
  Arrays visit(Block& block, Arrays live) {
    add_arrays(live, block.yields);
    std::vector<Op*> reversed;
    for (Op* op : std::views::reverse(block.ops)) {
      if (!op->results.empty() && copied_rows_.contains(op->result()))
        reversed.push_back(copy_row(*op, live));
      reversed.push_back(op);
      for (Value* result : op->results) live.erase(result);
      if (op->code == Code::If) {
        Arrays then = visit(*op->blocks[0], live);
        live = visit(*op->blocks[1], std::move(live));
        live.merge(then);
      } else if (op->code == Code::Loop) {
        for (Block* inner : op->blocks) live.merge(visit_turn(*inner));
      }
      const Values read = op->operands;
      claim_operands(*op, live, reversed);
      add_arrays(live, read);
    }
    block.ops.assign(reversed.rbegin(), reversed.rend());
    return live;
  }

  // An operand that is claimed becomes live, so that a second carry cannot claim it too.
  void claim_operands(Op& op, Arrays& live, std::vector<Op*>& copies) {
    for (Value*& array : written_operands(op)) {
      if (array->rank() == 0) continue;
      if (claim(array, *op.block, live)) {
        live.insert(array);
      } else {
        copies.push_back(copy_of(array, op.block, op.site));
      }
    }
  }

  Arrays visit_turn(Block& block) {
    Arrays live = visit(block, {});
    for (Value* parameter : block.parameters) live.erase(parameter);
    separate_carries(block);
    return live;
  }

  static void add_arrays(Arrays& live, const Values& values) {
    for (Value* value : values) {
      if (value->rank() > 0) live.insert(value);
    }
  }

  // Whether the array may be written over. Rows of it that are still needed are copied instead of all of it.
  bool claim(const Value* array, const Block& block, const Arrays& live) {
    if (!owners_.is_writable(array, &block)) return false;
    Values rows;
    for (Value* other : live) {
      if (copied_rows_.contains(other) || !owners_.overlap(array, other)) continue;
      if (!other->is(Code::Index)) return false;
      rows.push_back(other);
    }
    copied_rows_.insert(rows.begin(), rows.end());
    return true;
  }

  // Leaves `index` a new result, which the Copy reads.
  Op* copy_row(const Op& index, Arrays& live) {
    live.erase(index.result());
    Op* copy = new_op(module_, index.block, Code::Copy, {}, index.site);
    copy->operands = {take_result(module_, copy, index.result())};
    return copy;
  }

  // The next values of the carries are stored one by one, so none may be read from another's storage.
  void separate_carries(Block& block) {
    Homes homes;
    for (const Value* parameter : block.parameters) homes[parameter] = parameter;
    trace_homes(block, homes);
    const int first = block.role == Block::Role::Body ? 1 : 0;
    for (int k = 0; k < block.owner->loop.carries; ++k) {
      const auto home = homes.find(block.yields[k]);
      if (block.yields[k]->rank() == 0 || home == homes.end() || home->second == block.parameters[first + k])
        continue;
      block.ops.push_back(copy_of(block.yields[k], &block, block.owner->site));
    }
  }

  // For each array that may overlap a carry: the carry if it is then all of that one, and otherwise null.
  using Homes = std::unordered_map<const Value*, const Value*>;

  static void trace_homes(const Block& block, Homes& homes) {
    const auto pass_on = [&](const Value* from, const Value* to, bool is_whole) {
      const auto found = homes.find(from);
      if (to->rank() == 0 || found == homes.end()) return;
      const Value* home = is_whole ? found->second : nullptr;
      const auto [entry, is_new] = homes.emplace(to, home);
      if (!is_new && entry->second != home) entry->second = nullptr;
    };
    for (const Op* op : block.ops) {
      const auto written = written_operands(*op);
      for (std::size_t k = 0; k < written.size(); ++k) pass_on(written[k], op->results[k], true);
      if (!op->results.empty() && is_view(op->result())) pass_on(op->operands.front(), op->result(), false);
      if (op->code != Code::If) continue;
      for (const Block* branch : op->blocks) {
        trace_homes(*branch, homes);
        for (std::size_t k = 0; k < op->results.size(); ++k) pass_on(branch->yields[k], op->results[k], true);
      }
    }
  }

  Module& module_;
  ValueTable<bool> overwritten_;
  Owners owners_;
  Arrays copied_rows_;
};

}  // namespace

void insert_copies(Module& module) { Copier(module).run(); }

}  // namespace bnm::passes
