#include "compiler/dynamics/delivery.h"

#include "compiler/dynamics/blocks.h"
#include "compiler/dynamics/connection.h"
#include "compiler/dynamics/gating.h"
#include "compiler/dynamics/inputs.h"
#include "compiler/dynamics/network.h"
#include "compiler/dynamics/transit.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"
#include "compiler/support/hash.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ast::Operator;
using ClauseKind = ast::Clause::Kind;

std::vector<Member*> event_driven_states(Part& connection) {
  std::vector<Member*> found;
  for (Member& member : connection.members) {
    if (member.is_event_driven) found.push_back(&member);
  }
  return found;
}

bool is_summed(const Part& part, const Member& state) { return part.sums != nullptr && state.is_stepped(); }

class Delivery {
 public:
  Delivery(Moment& integrated, Part& connection, ClauseKind side, const Firings& firings, Record states)
      : moment_(integrated),
        e_(integrated.network.e),
        part_(connection),
        firings_(firings),
        lines_(connection.clauses(side)),
        states_(std::move(states)),
        wiring_(connection.wiring) {
    for (const Line& line : lines_) targets_.push_back(targets_of(e_, part_, line));
  }

  Record forwards() {
    const Firing firing = part_.delay ? arrivals(moment_, part_, states_) : firings_.at(part_.source.part);
    const bool is_scheduled = part_.delay && !part_.delay->is_shared;
    if (is_scheduled) wiring_ = schedule_of(moment_.network, part_);
    first_ = plain(is_scheduled ? e_.ir.integer(0) : part_.source.first);
    const std::optional<std::vector<Jump>> jumps = as_jumps();
    if (!jumps) return visit_each("_deliver", {wiring_, firing.spiking, first_});
    // The states that are summed still get their own jumps, in case the program reads them.
    Record own;
    if (part_.sums != nullptr) own = visit_each("_deliver", {wiring_, firing.spiking, first_});
    for (const Jump& jump : *jumps) {
      states_.set(jump.onto.part->key(jump.state->name), after_jumps(jump, firing));
      if (jump.onto.part == part_.sums)
        states_.set(part_.key(jump.state->name), *own.find(part_.key(jump.state->name)));
    }
    return states_;
  }

  Record backwards() {
    return visit_each("_deliver_back",
                      {part_.wiring, firings_.at(part_.target.part).spiking, plain(part_.target.first)});
  }

 private:
  // `post.x += amount`, or `g += amount` for a state that is summed, where the amount is a constant.
  struct Jump {
    Selection onto;
    const Member* state;
    const ast::Assignment* assignment;
    Slot amount;
  };

  [[nodiscard]] bool is_one_to_one() const {
    return ir::constant_bool(field_of(e_, wiring_, "one_to_one").tensor()->data) == true;
  }

  // Which of the group's neurons ignore jumps of the state, or `none`.
  [[nodiscard]] Value held(const Part& group, const Member& state) const {
    return state.is_held ? firings_.at(&group).held : Value{};
  }

  // Nothing unless jumps are all that a spike does, so that their order is free.
  std::optional<std::vector<Jump>> as_jumps() {
    if (lines_.size() > 1 || !event_driven_states(part_).empty()) return std::nullopt;
    std::vector<Jump> jumps;
    for (const ast::Statement& statement : lines_[0].clause().body) {
      const auto* assignment = statement.as<ast::Assignment>();
      if (assignment == nullptr || !is_addition(*assignment)) return std::nullopt;
      const auto* field = assignment->target->as<ast::Member>();
      Selection onto = part_.target;
      const Member* member = part_.find(statement.name);
      if (field != nullptr && field->target->span.text() == "post") {
        member = onto.part->find(field->name);
      } else if (assignment->target->as<ast::Name>() != nullptr && member != nullptr &&
                 is_summed(part_, *member)) {
        onto = {part_.sums, e_.ir.integer(0), part_.sums->count};
      } else {
        return std::nullopt;
      }
      const Tensor* state = states_.find(onto.part->key(member->name))->tensor();
      const std::optional<Slot> amount = moment_.network.constant(part_, lines_[0], *assignment->value);
      if (state == nullptr || state->rank() != 1 || !amount || amount->value.tensor() == nullptr)
        return std::nullopt;
      // An amount that differs by synapse may be a draw, unless it is only a name.
      const bool is_listed = is_one_to_one() && assignment->value->as<ast::Name>() != nullptr;
      if (amount->value.tensor()->rank() != (amount->is_shared ? 0 : 1) ||
          !(amount->is_shared || is_listed || !amount->by_source.is_none()))
        return std::nullopt;
      jumps.push_back({onto, member, assignment, *amount});
    }
    return jumps;
  }

  Value after_jumps(const Jump& jump, const Firing& firing) {
    const Elaborator::At at(e_, jump.assignment->value->span);
    const Value& state = *states_.find(jump.onto.part->key(jump.state->name));
    const Value is_held = held(*jump.onto.part, *jump.state);
    const Value& given = jump.amount.is_shared || is_one_to_one() ? jump.amount.value : jump.amount.by_source;
    const auto [before, size] = in_common(e_, *state.tensor(), *given.tensor(), "add {1} to {0}",
                                          jump.assignment->target->span, jump.assignment->value->span);
    const Slot amount{
        jump.assignment->op == Operator::Add ? Value(size) : apply_unary(e_, Operator::Negate, {size}),
        jump.amount.is_shared};
    if (!is_one_to_one()) {
      return with_shape_of(e_,
                           call_standard(e_, "_add_to_targets",
                                         {wiring_, firing.spiking, first_, before, plain(jump.onto.first),
                                          amount.value, is_held}),
                           before);
    }
    return with_shape_of(
        e_,
        change_some(
            e_, before, jump.onto,
            [&](const Value& element, ir::Value* k) {
              const auto at_end = [&](const Value& array, const Part::End& end) {
                return array.is_none() ? array
                                       : element_at(e_, array, e_.ir.apply(ir::Code::Add, {k, end.first}));
              };
              return call_standard(e_, "_jumped",
                                   {element, element_of(e_, amount, k), at_end(firing.fired, part_.source),
                                    at_end(is_held, part_.target)});
            }),
        before);
  }

  Record visit_each(const std::string& function, std::vector<Value> arguments) {
    std::vector<std::string> keys;
    Part* gates = nullptr;
    for (const std::vector<Target>& some : targets_) {
      for (const Target& target : some) {
        if (target.state->gates != nullptr) {
          gates = target.state->gates;
          continue;
        }
        keys.push_back(target.key());
        if (is_summed(*target.part, *target.state)) keys.push_back(part_.sums->key(target.state->name));
      }
    }
    for (const Member* state : event_driven_states(part_))
      keys.insert(keys.end(), {part_.key(state->name), part_.key(kMovedTo)});
    const bool needs_synapses = gates == nullptr || !keys.empty();
    if (gates != nullptr) {
      for (const Member& gate : gates->members) keys.push_back(gates->key(gate.name));
    }
    arguments.emplace_back(only(states_, keys));
    const Value each = make_function(e_, "", [this](Elaborator& /*e*/, const Arguments& given) {
      ir::Value* source = given[2].value.tensor()->data;
      if (const Value* lags = wiring_.record()->find("lags"))
        source = e_.ir.apply(ir::Code::FloorDivide, {source, shape_of(*lags)[0]});
      return visit(*given[0].value.record(), given[1].value.tensor()->data, source,
                   given[3].value.tensor()->data);
    });
    arguments.push_back(needs_synapses ? each : Value{});
    const Value finish = make_function(e_, "", [this, gates](Elaborator& /*e*/, const Arguments& given) {
      const Record& changed = *given[0].value.record();
      return overlaid(changed,
                      open_gates(moment_, *gates, given[1].value.tensor()->data, overlaid(states_, changed)));
    });
    arguments.push_back(gates != nullptr ? finish : Value{});
    const Saved stream(e_.context.stream, {moment_.clock.noise_key, lines_[0].statement->site});
    e_.context.stream.path = hash_text(e_.context.stream.path, part_.path);
    return overlaid(states_, *call_standard(e_, function, arguments).record());
  }

  Record visit(Record changed, ir::Value* id, ir::Value* source, ir::Value* target) {
    const auto synapse = [&]() -> Place& {
      Place& place = moment_.place(part_, id);
      place.source = source;
      place.target = target;
      place.is_in_event = true;
      place.changed = overlaid(states_, changed);
      return place;
    };
    const auto store = [&](const std::string& key, ir::Value* index, const Value& value) {
      changed.set(key, index != nullptr ? with_element(e_, *changed.find(key), index, value) : value);
    };
    const auto add = [&](const std::string& key, ir::Value* index, const Value& jump) {
      store(key, index, apply_binary(e_, Operator::Add, {element_at(e_, *changed.find(key), index)}, {jump}));
    };
    Record moved;
    for (Member* state : event_driven_states(part_)) moved.set(state->name, synapse().read(*state));
    for (std::size_t k = 0; k < lines_.size(); ++k) {
      Place& place = synapse();
      place.overrides = moved;
      // A block only adds to a state that is summed, so from zero it gives the jump.
      for (const Target& each : targets_[k]) {
        if (is_summed(*each.part, *each.state))
          place.overrides.set(each.state->name, Tensor{.data = e_.ir.real(0), .fits_any_dimension = true});
      }
      const std::vector<Value> values = run_block(place, lines_[k], targets_[k], nullptr);
      const Elaborator::At at(e_, lines_[k].statement->span);
      for (std::size_t n = 0; n < values.size(); ++n) {
        const Target& written = targets_[k][n];
        ir::Value* index = index_of(place, written);
        if (written.state->equation.statement == nullptr)
          require_finite(moment_, *written.part, *written.state, values[n], index);
        if (written.state->is_event_driven || written.state->gates != nullptr) {
          moved.set(written.state->name, values[n]);
        } else if (is_summed(*written.part, *written.state)) {
          add(written.key(), id, values[n]);
          add(part_.sums->key(written.state->name), target, values[n]);
        } else {
          store(written.key(), index, unless_held(written, index, values[n], *changed.find(written.key())));
        }
      }
    }
    for (const Member* state : event_driven_states(part_)) {
      store(part_.key(state->name), id, *moved.find(state->name));
      store(part_.key(kMovedTo), id, plain(moment_.clock.reached));
    }
    return changed;
  }

  // Null for a state of the circuit.
  ir::Value* index_of(Place& synapse, const Target& written) const {
    if (written.part->kind != Part::Kind::Group) return written.part == &part_ ? synapse.index : nullptr;
    return synapse.neuron_index(written.path[0] == "pre" ? part_.source : part_.target);
  }

  Value unless_held(const Target& written, ir::Value* index, const Value& value, const Value& all) {
    if (!written.state->is_held) return value;
    const Value before = element_at(e_, all, index);
    return branch(
        e_, element_at(e_, held(*written.part, *written.state), index).tensor()->data, [&] { return before; },
        [&] { return value; }, "a state and its new value");
  }

  Moment& moment_;
  Elaborator& e_;
  Part& part_;
  const Firings& firings_;
  std::vector<Line> lines_;
  std::vector<std::vector<Target>> targets_;  // Of each line.
  Record states_;
  // What spikes go through, which is the schedule if delays differ, and where its sources begin.
  Value wiring_;
  Value first_;
};

}  // namespace

void add_delivery_states(Network& network, Part& connection, Record& states) {
  Elaborator& e = network.e;
  for (const ClauseKind side : {ClauseKind::OnPre, ClauseKind::OnPost}) {
    const std::optional<Line> line = connection.clause(side);
    const Part& group = *(side == ClauseKind::OnPre ? connection.source : connection.target).part;
    if (!line || group.spike_line()) continue;
    const Elaborator::At at_part(e, connection.statement->span);
    const Elaborator::At at(e, line->statement->span);
    e.fail("missing-member",
           fmt::format("this waits for spikes of {}, which has no `spike` line", group.title()),
           "give the neuron one, or couple continuously, as in `post.drive += w * pre.r`");
  }
  if (!event_driven_states(connection).empty())
    states.set(connection.key(kMovedTo), spread(e, connection, {plain(e.ir.real(0))}));
}

Record deliver(Moment& integrated, Part& connection, ClauseKind side, const Firings& firings, Record states) {
  const Elaborator::At at(integrated.network.e, connection.statement->span);
  Delivery delivery(integrated, connection, side, firings, std::move(states));
  return side == ClauseKind::OnPre ? delivery.forwards() : delivery.backwards();
}

}  // namespace bnm::dynamics
