#include "compiler/passes/fuse.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/ir/rewriter.h"
#include "compiler/passes/dependences.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/estimate.h"
#include "compiler/passes/hazards.h"
#include "compiler/passes/records.h"

namespace bnm::passes {

using namespace ir;

namespace {

// The cycles of a turn that may leave the lanes to spare an array: see repays_serial.
constexpr double kLightProducer = 8;
constexpr double kCachedTurns = 1 << 16;

// What a group of loops is like. A serial loop is one that cannot take lanes.
struct Traits {
  bool is_sweep = false;
  bool is_sequential = false;
  bool has_fold = false;
  bool is_elementwise = false;
  bool has_host = false;
  int collects = 0;          // Of the member that has most.
  double serial_cycles = 0;  // Of one turn of the heaviest member.
  double parallel_cycles = 0;

  void add(const Traits& other) {
    is_sweep = is_sweep || other.is_sweep;
    is_sequential = is_sequential || other.is_sequential;
    has_fold = has_fold || other.has_fold;
    has_host = has_host || other.has_host;
    collects = std::max(collects, other.collects);
    is_elementwise = is_elementwise && other.is_elementwise;
    serial_cycles = std::max(serial_cycles, other.serial_cycles);
    parallel_cycles += other.parallel_cycles;
  }
  [[nodiscard]] bool is_serial() const { return serial_cycles > 0; }
};

// Whether it only computes on the elements at its own index.
bool is_elementwise(const Op& loop) {
  const Block& body = *loop.blocks.front();
  return loop.is_parallel() && !loop.loop.is_sweep && loop.loop.appends == 0 && !guards_bounds(loop) &&
         std::ranges::all_of(body.ops, [&](const Op* op) {
           if (op->code != Code::Index) return is_scalar(op->code) || op->code == Code::Check;
           return op->result()->rank() == 0 && op->operands[1] == body.parameters.front();
         });
}

bool is_step(const Block& block) { return block.role == Block::Role::Body && !block.owner->is_parallel(); }

Traits traits_of(const Op& loop) {
  Traits traits{.is_sweep = loop.loop.is_sweep,
                .is_sequential = !loop.is_parallel(),
                .has_fold = loop.blocks.size() > 1,
                .is_elementwise = is_elementwise(loop),
                .collects = loop.loop.collects};
  const bool is_serial = traits.is_sequential || loop.loop.appends > 0;
  (is_serial ? traits.serial_cycles : traits.parallel_cycles) = 1 + cycles(*loop.blocks.front());
  return traits;
}

bool is_fusible(const Op& op) { return op.code == Code::Loop && !op.loop.conditional; }

bool has_loop(const Block& block) {
  return std::ranges::any_of(block.ops, [](const Op* op) { return op->code == Code::Loop; });
}

// Whether a number from each turn costs next to nothing to store.
bool stays_in_cache(const Op& loop) { return is_known(loop.operands.front()) && turns(loop) <= kCachedTurns; }

// Decides which loops of a block run as one.
class Planner {
 public:
  Planner(const Block& block, Dependences& graph)
      : block_(block), graph_(graph), traits_(block.ops.size()), is_in_lanes_(is_in_wide_sweep(&block)) {}

  // With no `is_host`, any two loops may join.
  void run(const IsHost& is_host) {
    needs_host_ = is_host != nullptr;
    for (int k = 0; k < std::ssize(block_.ops); ++k) {
      if (!is_fusible(*block_.ops[k])) continue;
      traits_[k] = traits_of(*block_.ops[k]);
      traits_[k].has_host = is_host && is_host(*block_.ops[k]);
      for (const int producer : graph_.producers(k)) try_to_join(producer, k);
    }
    if (is_step(block_) && !needs_host_) join_siblings();
  }

 private:
  void join(int a, int b) {
    graph_.join(a, b);
    traits_[std::min(a, b)].add(traits_[std::max(a, b)]);
  }

  // One pass over a state reads it once, and may write it in place.
  void join_siblings() {
    std::unordered_map<const Value*, int> last_readers;
    const int last = static_cast<int>(block_.ops.size()) - 1;
    for (int k = 0; k <= last; ++k) {
      const Op& loop = *block_.ops[k];
      if (!is_fusible(loop) || !traits_[graph_.group_of(k)].is_elementwise) continue;
      for (const Op* read : loop.blocks.front()->ops) {
        if (read->code != Code::Index) continue;
        const int sibling = std::exchange(last_readers.try_emplace(read->operands[0], k).first->second, k);
        const int a = graph_.group_of(sibling);
        const int b = graph_.group_of(k);
        if (a != b && block_.ops[sibling]->operands.front() == loop.operands.front() &&
            !is_long_enough(a, b, loop) && graph_.can_join(a, b, last)) {
          join(a, b);
        }
      }
    }
  }

  void try_to_join(int producer, int consumer) {
    const Op& source = *block_.ops[producer];
    const int a = graph_.group_of(producer);
    const int b = graph_.group_of(consumer);
    if (a == b || source.operands.front() != block_.ops[consumer]->operands.front()) return;
    if (needs_host_ && !traits_[a].has_host && !traits_[b].has_host) return;
    // Later reads rely on a guard of bounds, and know it for one only while it has no results.
    if (guards_bounds(*block_.ops[consumer]) && !graph_.feeds_only(a, b)) return;
    if (is_long_enough(a, b, source)) return;
    if (!needs_host_ && traits_[a].is_sequential && is_long_sum(*block_.ops[consumer])) return;
    if (!repays_serial(a, b, *block_.ops[consumer]) || !graph_.can_join(a, b, consumer)) return;
    join(a, b);
  }

  // The processor overlaps short turns, but waits on each step of a long one. Once a turn is long, passing
  // its result through the cache is quicker than making it longer, unless it has many results.
  [[nodiscard]] bool is_long_enough(int a, int b, const Op& source) const {
    constexpr double kLongTurn = 64, kManyTurns = 1024;
    const auto is_plain = [](const Traits& traits) {
      return !traits.is_serial() && !traits.is_sweep && traits.collects <= 2;
    };
    return !is_in_lanes_ && is_plain(traits_[a]) && is_plain(traits_[b]) &&
           !has_loop(*source.blocks.front()) && stays_in_cache(source) && turns(source) >= kManyTurns &&
           traits_[a].parallel_cycles > kLongTurn && traits_[b].parallel_cycles > kLightProducer;
  }

  // Parallel work that joins a serial loop gives up its lanes, and perhaps its threads.
  [[nodiscard]] bool repays_serial(int a, int b, const Op& reader) const {
    const Traits& producer = traits_[a];
    const Traits& consumer = traits_[b];
    if (is_in_lanes_) return true;
    if ((producer.is_sweep && consumer.is_sequential) || (consumer.is_sweep && producer.is_sequential))
      return false;
    if (producer.is_serial() == consumer.is_serial()) return true;
    if (producer.is_serial())
      return !consumer.is_sweep && repays_joining(reader, consumer.parallel_cycles, producer.serial_cycles);
    const bool is_cached = stays_in_cache(reader) && turns(reader) >= kWideSweep;
    const double most = is_cached ? consumer.serial_cycles / 4 : kLightProducer + consumer.serial_cycles;
    // Any other reader of the producer would be folded in a different order because of this one.
    return !producer.is_sweep && !producer.has_fold && graph_.feeds_only(a, b) &&
           producer.parallel_cycles <= most;
  }

  const Block& block_;
  Dependences& graph_;
  std::vector<Traits> traits_;
  bool is_in_lanes_;
  bool needs_host_ = false;
};

void append(Values& values, std::span<Value* const> more) {
  values.insert(values.end(), more.begin(), more.end());
}

void append(LoopYields& values, const LoopYields& more) {
  append(values.carries, more.carries);
  append(values.collects, more.collects);
  append(values.appends, more.appends);
}

Values flatten(LoopYields values) {
  append(values.carries, values.collects);
  append(values.carries, values.appends);
  return std::move(values.carries);
}

void move_ops(const Block& from, Block* to) {
  for (Op* op : from.ops) relink(*op, to);
  to->ops.insert(to->ops.end(), from.ops.begin(), from.ops.end());
}

void move_parameters(std::span<Value* const> parameters, Block* to) {
  for (Value* parameter : parameters) parameter->block = to;
  append(to->parameters, parameters);
}

class Fuser {
 public:
  Fuser(Module& module, const IsHost& is_host) : module_(module), is_host_(is_host), uses_(module) {}

  void visit(Block& block) {
    if (std::ranges::count(block.ops, Code::Loop, &Op::code) > (is_step(block) ? 0 : 1)) fuse_block(block);
    for (const Op* op : block.ops) {
      for (Block* inner : op->blocks) visit(*inner);
    }
  }

 private:
  void fuse_block(Block& block) {
    Dependences graph(block);
    Planner(block, graph).run(is_host_);
    if (is_step(block)) graph.read_carries_first(block);
    count_uses(block);
    std::vector<Op*> ops;
    for (const int group : graph.schedule()) {
      std::vector<Op*> members;
      for (const int member : graph.members(group)) members.push_back(block.ops[member]);
      ops.push_back(members.size() == 1 ? members.front() : join(members));
    }
    block.ops = std::move(ops);
  }

  void count_uses(const Block& block) {
    const auto count = [&](const Value* value) { uses_.set(value, uses_[value] + 1); };
    for (const Op* op : block.ops) {
      for_each_use(*op, [&](const Value* value, const Op&) { count(value); });
      for (const Value* result : op->results) uses_.set(result, 0);
    }
    std::ranges::for_each(block.yields, count);
  }

  Op* join(const std::vector<Op*>& members) {
    const Op& first = *members.front();
    Op* loop = new_op(module_, first.block, Code::Loop, {first.operands.front()}, first.site);
    Block* body = new_block(module_, loop, Block::Role::Body);
    body->count = first.operands.front();
    new_parameter(module_, body, first.blocks.front()->parameters.front());

    LoopYields yields;
    LoopYields results;
    Values lengths;
    for (Op* member : members) {
      Block& part = *member->blocks.front();
      read_rows_directly(part, body->parameters.front(), results.collects, yields.collects);
      move_ops(part, body);
      move_parameters(std::span(part.parameters).subspan(1), body);
      append(loop->operands, std::span(member->operands).subspan(1));
      append(yields, split(member->loop, part.yields));
      append(results, split(member->loop, member->results));
      append(lengths, std::span(member->results).last(member->loop.appends));
      loop->loop.is_sweep = loop->loop.is_sweep || member->loop.is_sweep;
    }
    // Done here, since prune would drop the Checks of a member that had no results along with the last
    // collect.
    for (std::ptrdiff_t k = std::ssize(results.collects) - 1; k >= 0; --k) {
      if (uses_[results.collects[k]] > 0) continue;
      results.collects.erase(results.collects.begin() + k);
      yields.collects.erase(yields.collects.begin() + k);
    }
    loop->loop.carries = static_cast<int>(yields.carries.size());
    loop->loop.collects = static_cast<int>(yields.collects.size());
    loop->loop.appends = static_cast<int>(yields.appends.size());
    body->yields = flatten(std::move(yields));
    loop->results = flatten(std::move(results));
    append(loop->results, lengths);
    for (Value* result : loop->results) result->op = loop;
    if (loop->loop.carries > 0 && std::ranges::all_of(members, &Op::is_parallel)) join_merges(members, loop);
    return loop;
  }

  // Gives a member's body the joint index, and rows[k] in place of arrays[k][index].
  void read_rows_directly(Block& part, Value* index, const Values& arrays, const Values& rows) {
    substitution_.bind(part.parameters.front(), index);
    substitution_.apply(part, [&](const Op& op) {
      if (op.code != Code::Index) return false;
      const auto array = std::ranges::find(arrays, op.operands.front());
      if (array == arrays.end()) return false;
      substitution_.bind(op.result(), rows[array - arrays.begin()]);
      uses_.set(*array, uses_[*array] - 1);
      return true;
    });
  }

  void join_merges(const std::vector<Op*>& members, Op* loop) {
    Block* merge = new_block(module_, loop, Block::Role::Merge);
    Values seconds;
    for (const Op* member : members) {
      if (member->blocks.size() < 2) continue;
      const Block& part = *member->blocks.back();
      move_ops(part, merge);
      move_parameters(std::span(part.parameters).first(member->loop.carries), merge);
      append(seconds, std::span(part.parameters).last(member->loop.carries));
      append(merge->yields, part.yields);
    }
    move_parameters(seconds, merge);
  }

  Module& module_;
  const IsHost& is_host_;
  Substitution substitution_;
  ValueTable<int> uses_;
};

}  // namespace

void fuse(Module& module) { fuse_around(module, *module.main, nullptr); }

void fuse_around(Module& module, Block& block, const IsHost& is_host) { Fuser(module, is_host).visit(block); }

}  // namespace bnm::passes
