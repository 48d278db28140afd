#include "compiler/passes/collect_updates.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/appender.h"
#include "compiler/passes/carries.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/estimate.h"

namespace bnm::passes {

using namespace ir;
using enum Code;

namespace {

// What a turn must take, for each element, to repay collecting a part of an array and copying it back.
constexpr double kCyclesToCopyBack = 12;
constexpr double kFewElements = 4;

// An array carry that is touched at one position of its first axis.
struct Focus {
  Versions versions;
  Value* position = nullptr;
  bool moves = false;       // Whether the position is the loop's index + offset, and not fixed.
  Value* offset = nullptr;  // Null for 0.
};

// The n of a size such as max(n - 1, 0).
const Value* stem(const Value* size) {
  while ((size->is(Add) || size->is(Min) || size->is(Max)) && size->op->operands[1]->is(Constant) &&
         (!size->is(Min) || constant_int(size->op->operands[1]) == kLongestAxis)) {
    size = size->op->operands[0];
  }
  return size;
}

bool is_about_as_long(const Op& loop, const Value* size) {
  if (loop.loop.conditional) return false;
  const Value* count = loop.operands.front();
  return count->is(Constant) && size->is(Constant) ? 2 * turns(loop) >= length(size)
                                                   : stem(count) == stem(size);
}

// Whether the Update and the loops around it, up to `outermost`, do about as much as copying its row would.
bool covers_row(const Op& update, const Block* outermost) {
  const Values& shape = update.result()->shape;
  Values axes(shape.begin() + 1, shape.end() - update.operands[1]->rank());
  for (const Block* block = update.block; block != outermost; block = block->parent) {
    if (block->role != Block::Role::Body) {
      if (axes.empty()) return false;
      continue;
    }
    const auto axis =
        std::ranges::find_if(axes, [&](auto* size) { return is_about_as_long(*block->owner, size); });
    if (axis != axes.end()) axes.erase(axis);
  }
  return axes.empty();
}

std::optional<Focus> find_focus(const Op& loop, int k) {
  const Value* array = loop.results[k];
  if (array->rank() == 0) return std::nullopt;
  const Block& body = *loop.blocks.front();
  Focus focus;
  std::vector<const Op*> updates;
  std::optional<Versions> versions = follow_carry(loop, k, [&](const Op& op, const Versions& known) {
    if ((op.code != Index && op.code != Update) || !known.contains(op.operands.front())) return Use::Refused;
    Value* position = op.operands[op.code == Index ? 1 : 2];
    if (const Value* earlier = std::exchange(focus.position, position);
        earlier != nullptr && earlier != position)
      return Use::Refused;
    if (op.code == Index) return Use::Reads;
    updates.push_back(&op);
    const bool fits =
        std::ranges::equal(op.operands[1]->shape, std::span(array->shape).subspan(op.operands.size() - 2));
    return fits ? Use::Changes : Use::Refused;
  });
  if (!versions || updates.empty()) return std::nullopt;
  focus.versions = std::move(*versions);
  focus.moves = body.encloses(focus.position->block);
  if (focus.moves && focus.position != body.parameters.front()) {
    if (!focus.position->is(Add) || focus.position->op->operands[0] != body.parameters.front())
      return std::nullopt;
    focus.offset = focus.position->op->operands[1];
    if (body.encloses(focus.offset->block)) return std::nullopt;
  }
  if (focus.moves && loop.loop.conditional) return std::nullopt;
  const auto row = std::span(array->shape).subspan(1);
  const bool is_small = row.empty() || (row.size() == 1 && length(row.front()) <= kFewElements);
  const auto covers = [&](const Op* update) { return covers_row(*update, focus.moves ? &body : loop.block); };
  if (!is_small && std::ranges::none_of(updates, covers)) return std::nullopt;
  return focus;
}

bool spans_axis(const Op& loop, int k, const Focus& focus) {
  return focus.offset == nullptr && loop.results[k]->shape.front() == loop.operands.front();
}

bool repays_copying_back(const Op& loop, int k) {
  const double row = elements(loop.results[k]) / std::max(1.0, length(loop.results[k]->shape.front()));
  if (cycles(*loop.blocks.front()) < kCyclesToCopyBack * row) return false;
  for (int other = 0; other < loop.loop.carries; ++other) {
    const std::optional<Focus> focus = find_focus(loop, other);
    if (!(focus && focus->moves) && !find_accumulation(loop, other)) return false;
  }
  return true;
}

// A position that is out of range is never used: the loop does not get that far, or a Check stops it.
Value* is_in_range(Appender& to, const Value* array, Value* position) {
  return to.apply(And, {to.apply(LessEqual, {to.integer(0), position}),
                        to.apply(Less, {position, array->shape.front()})});
}

Value* read_if_in_range(Appender& to, Value* array, Value* position) {
  const Values row(array->shape.begin() + 1, array->shape.end());
  return to
      .branch(
          is_in_range(to, array, position),
          [&](Appender& then) { return Values{then.index(array, position)}; },
          [&](Appender& otherwise) { return Values{otherwise.add(Undefined, row, array->scalar, row)}; })
      .front();
}

Value* write_if_in_range(Appender& to, Value* array, Value* row, Value* position) {
  const auto write = [&](Appender& then) {
    return Values{then.add(Update, {array, row, position}, array->scalar, array->shape)};
  };
  return to.branch(is_in_range(to, array, position), write, [&](Appender&) { return Values{array}; }).front();
}

template <typename Element>
Element take(std::vector<Element>& elements, int place) {
  const Element taken = elements[place];
  elements.erase(elements.begin() + place);
  return taken;
}

class Collector {
 public:
  explicit Collector(Module& module) : module_(module) {}

  // Outer loops go first, and leave rows to the inner ones.
  void visit(Block& block) {
    for (Op* op : std::exchange(block.ops, {})) {
      place(*op, op->loop.carries - 1);
      for (Block* inner : op->blocks) visit(*inner);
    }
  }

 private:
  // Adds the operation to its block, having narrowed carry k and those before it.
  void place(Op& op, int k) {
    for (; k >= 0 && !op.is_parallel(); --k) {
      const std::optional<Focus> focus = find_focus(op, k);
      if (!focus) continue;
      if (!focus->moves) return carry_row(op, k, *focus);
      if (spans_axis(op, k, *focus) || repays_copying_back(op, k)) return collect_rows(op, k, *focus);
    }
    op.block->ops.push_back(&op);
  }

  // Makes each version stand for its row.
  static void narrow(Block& body, const Focus& focus, Substitution substitution) {
    std::unordered_set<const Op*> accesses;
    walk(body, [&](const Op& op) {
      if ((op.code == Index || op.code == Update) && focus.versions.contains(op.operands.front()))
        accesses.insert(&op);
    });
    for (Value* version : focus.versions) version->shape.erase(version->shape.begin());
    substitution.apply(body, [&](Op& op) {
      if (!accesses.contains(&op)) return false;
      if (op.operands.size() > 3) {
        take(op.operands, 2);
        return false;
      }
      substitution.bind(op.result(), op.operands[op.code == Index ? 0 : 1]);
      return true;
    });
  }

  void carry_row(Op& loop, int k, const Focus& focus) {
    Appender beside(module_, loop.block, loop.site);
    Value* array = loop.operands[k + 1];
    loop.operands[k + 1] = read_if_in_range(beside, array, focus.position);
    narrow(*loop.blocks.front(), focus, {});
    beside.redefine(loop.results[k], [&](Value* row) {
      row->shape.erase(row->shape.begin());
      place(loop, k);
      return write_if_in_range(beside, array, row, focus.position);
    });
  }

  static Value* position_in_turn(Appender& body, const Focus& focus) {
    Value* turn = body.block()->parameters.front();
    return focus.offset == nullptr ? turn : body.apply(Add, {turn, focus.offset});
  }

  void collect_rows(Op& loop, int k, const Focus& focus) {
    const bool is_whole = spans_axis(loop, k, focus);
    Block& body = *loop.blocks.front();
    Value* array = take(loop.operands, k + 1);
    const std::vector<Op*> ops = std::exchange(body.ops, {});
    Appender start(module_, &body, loop.site);
    Value* position = position_in_turn(start, focus);
    Substitution substitution;
    substitution.bind(take(body.parameters, k + 1),
                      is_whole ? start.index(array, position) : read_if_in_range(start, array, position));
    body.ops.insert(body.ops.end(), ops.begin(), ops.end());
    narrow(body, focus, std::move(substitution));

    const int first_collect = --loop.loop.carries;
    ++loop.loop.collects;
    for (Values* values : {&body.yields, &loop.results})
      std::rotate(values->begin() + k, values->begin() + k + 1, values->begin() + first_collect + 1);
    if (is_whole) return place(loop, k - 1);
    Appender beside(module_, loop.block, loop.site);
    beside.redefine(loop.results[first_collect], [&](Value* rows) {
      rows->shape.front() = body.count;
      place(loop, k - 1);
      return copy_back(beside, array, rows, focus);
    });
  }

  Value* copy_back(Appender& to, Value* array, Value* rows, const Focus& focus) {
    Value* result = to.add(Loop, {rows->shape.front(), array}, array->scalar, array->shape);
    result->op->loop.carries = 1;
    Block* body = new_block(module_, result->op, Block::Role::Body);
    body->count = rows->shape.front();
    Value* turn = new_parameter(module_, body, rows->op->blocks.front()->parameters.front());
    Value* carry = new_parameter(module_, body, result);
    Appender inside(module_, body, result->op->site);
    Value* row = inside.index(rows, turn);
    body->yields = {write_if_in_range(inside, carry, row, position_in_turn(inside, focus))};
    return result;
  }

  Module& module_;
};

}  // namespace

void collect_updates(Module& module) { Collector(module).visit(*module.main); }

}  // namespace bnm::passes
