#include "compiler/dynamics/network.h"

#include <fmt/ranges.h>

#include "compiler/dynamics/blocks.h"
#include "compiler/dynamics/connection.h"
#include "compiler/dynamics/continuation.h"
#include "compiler/dynamics/inputs.h"
#include "compiler/dynamics/place.h"
#include "compiler/elaborate/convert.h"
#include "compiler/support/hash.h"
#include "compiler/support/limits.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ir::Code;
using DeclarationKind = ast::Declaration::Kind;
using Role = Member::Role;
using Timing = Member::Timing;

ir::Value* key_of(Elaborator& e, ir::Value* key, std::string_view purpose, ir::Value* number) {
  const Saved stream(e.context.stream, {key, hash_text(0, purpose)});
  return stream_for_turn(e, number).key;
}

// A run that is continued in another trial than its own gets noise of its own there.
ir::Value* run_key_of(Elaborator& e, const Value& from) {
  if (from.is_none()) return stream_for_turn(e, e.ir.integer(0)).key;
  ir::Value* key = field_of(e, from, "key").tensor()->data;
  if (e.context.trial_key == nullptr) return key;
  ir::Value* is_same =
      e.ir.apply(Code::Equal, {field_of(e, from, "trial").tensor()->data, e.context.trial_key});
  return e.ir.apply(Code::Select, {is_same, key, key_of(e, key, "trial", e.context.trial_key)});
}

const ast::Expr& instance_in(const ast::Statement& statement) {
  const auto* group = statement.as<ast::Group>();
  return group != nullptr ? *group->value : *statement.as<ast::Definition>()->value;
}

void declare(Elaborator& e, Part& part, Origin origin) {
  part.declare(e, std::move(origin));
  if (part.kind == Part::Kind::Group)
    part.implied.push_back({.role = Role::Refractory, .name = "refractory", .timing = Timing::Varying});
  if (part.kind != Part::Kind::Circuit) return;
  for (Member& member : part.members) {
    if (member.role != Role::Definition) continue;
    const std::optional<Origin> called = declaration_called(e, instance_in(*member.line.statement), part);
    if (called && called->syntax().kind == DeclarationKind::Circuit) member.role = Role::Child;
  }
}

}  // namespace

Network::Network(Elaborator& elaborator, const Value& instance, const Record& plan)
    : e(elaborator),
      dt(*plan.find("dt")->tensor()),
      brain_key(key_of(e, e.root_key, "network", as_int(e, *plan.find("network"), "`network`"))),
      run_key(run_key_of(e, *plan.find("from"))),
      before(keep<Moment>(*this, Moment::Phase::Before, Clock{}, Record{})) {
  if (!plan.find("from")->is_none()) {
    earlier = *field_of(e, *plan.find("from"), "states").record();
    earlier_last = *plan.find("last");
  }
  const Origin origin = origin_of(instance).value();
  const bool is_circuit = origin.syntax().kind == DeclarationKind::Circuit;
  Part& root = parts.emplace_back(is_circuit ? Part::Kind::Circuit : Part::Kind::Group, "");
  root.count = is_circuit ? nullptr : e.ir.integer(1);
  declare(e, root, origin);
}

void Network::complete() {
  // Parts are added on the way.
  for (std::size_t k = 0; k < parts.size(); ++k) {  // NOLINT(modernize-loop-convert)
    Part& part = parts[k];
    for (Member* member : part.fields()) {
      constant(part, *member);
      if (member->role == Role::Child) child(part, *member);
    }
  }
  for (Part& part : parts) find_feeds_and_starts(*this, part);
  for (Part& part : parts) {
    if (part.kind == Part::Kind::Connection) find_event_driven_states(*this, part);
  }
}

Part& Network::child(Part& circuit, Member& member) {
  if (member.child == nullptr) {
    const Place::Enter enter(before.place(circuit), member.line, brain_key);
    const Visit visit(before, circuit, member);
    member.child = member.line.statement->as<ast::Connect>() != nullptr ? &add_connection(circuit, member)
                                                                        : &add_instance(circuit, member);
  }
  return *member.child;
}

Part& Network::add_part(Part& circuit, const Member& member, Part::Kind kind) {
  if (std::ssize(parts) > limits::kParts)
    e.fail("limit", fmt::format("a network has at most {} groups, connections and circuits", limits::kParts),
           "make like neurons one group");
  return parts.emplace_back(kind, circuit.key(member.name) + ".", &circuit, member.line.statement);
}

Origin Network::find_origin(Part& part, const ast::Expr& made_by) {
  const Elaborator::At at(e, made_by.span);
  if (std::optional<Origin> called = declaration_called(e, made_by, *part.parent)) {
    Arguments arguments;
    for (const ast::Named& argument : called->call->arguments)
      arguments.push_back({{}, argument.name, argument.span});
    match_arguments(e, called->declaration->name, called->syntax().parameters, arguments);
    return *called;
  }

  const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
  const Value example = require_constant("an argument that passes through a function", [&] {
    Place& first = before.place(part, e.ir.integer(0));
    const Place::Enter enter(first, {part.statement, Sight::Outer}, brain_key);
    return first.evaluate(made_by, Sight::Outer);
  });
  if (std::optional<Origin> origin = origin_of(example)) {
    origin->made_by = &made_by;
    return *origin;
  }
  e.fail("type-mismatch",
         fmt::format("a {} is needed here, but this is {}", part.element_noun(), describe(example)),
         "give a declaration its arguments, as in `LIF()` or `STDP()`");
}

Part& Network::add_instance(Part& circuit, const Member& member) {
  Part& part = add_part(circuit, member, Part::Kind::Group);
  const auto* group = member.line.statement->as<ast::Group>();
  const ast::Binder* members = group != nullptr && group->members ? &*group->members : nullptr;
  part.count = e.ir.integer(1);
  if (members != nullptr) {
    require_constant("the size of a group", [&] {
      Place& place = before.place(circuit);
      if (members->name.empty()) {
        const Elaborator::At at(e, members->span);
        part.count = as_size(e, place.evaluate(*members->values, Sight::Own), "the size of a group");
      } else {
        const Sequence sequence =
            evaluate_sequence(e, *members, place.scope_for(*members->values, Sight::Own));
        part.count = sequence.count;
        part.binder = sequence.at;
      }
      return Value{};
    });
  }
  const Origin origin = find_origin(part, instance_in(*member.line.statement));
  const DeclarationKind kind = origin.syntax().kind;
  if (kind == DeclarationKind::Synapse || (kind == DeclarationKind::Circuit && members != nullptr)) {
    e.fail("type-mismatch",
           fmt::format("a group holds neurons, and `{}` is not a `neuron`", origin.declaration->name),
           "give each inner circuit a line, as in `v1 = Area()`; a synapse follows `using` in a `connect`");
  }
  for (const Part* around = &circuit; around != nullptr; around = around->parent) {
    if (around->origins[0].declaration == origin.declaration && origin.call != nullptr)
      e.fail("recursion",
             fmt::format("`{}` holds itself, and BNM has no recursion", origin.declaration->name),
             "give each level a declaration of its own");
  }
  if (kind == DeclarationKind::Circuit) {
    part.kind = Part::Kind::Circuit;
    part.count = nullptr;
  }
  declare(e, part, origin);
  return part;
}

Part& Network::add_connection(Part& circuit, const Member& member) {
  const ast::Connect& line = *member.line.statement->as<ast::Connect>();
  Part& part = add_part(circuit, member, Part::Kind::Connection);
  wire(*this, part);
  for (const ast::ExprPtr& synapse : line.synapses) {
    const Origin origin = find_origin(part, *synapse);
    if (origin.syntax().kind != DeclarationKind::Synapse) {
      const Elaborator::At at(e, synapse->span);
      e.fail("type-mismatch",
             fmt::format("`using` needs a `synapse`, and `{}` is not one", origin.declaration->name),
             "a rule follows `by`");
    }
    if (const std::optional<Origin> base =
            part.origins.empty() ? base_of(e, origin, line.body, *part.target.part) : std::nullopt)
      declare(e, part, *base);
    declare(e, part, origin);
  }
  part.declare(e, line.body, Sight::Inline);
  part.implied.push_back({.role = Role::SourceIndex, .name = "i", .timing = Timing::Unstored});
  part.implied.push_back({.role = Role::TargetIndex, .name = "j", .timing = Timing::Unstored});
  find_delay(*this, part);
  return part;
}

const Slot* Network::constant(Part& part, Member& member) {
  if (member.timing == Timing::Unknown) settle_timing(part, member);
  return member.timing == Timing::Constant ? &member.constant : nullptr;
}

// A state of a connection that nothing moves is a constant too, so that a shared weight is stored once.
void Network::settle_timing(Part& part, Member& member) {
  const bool is_state = member.role == Role::State;
  if (member.role == Role::Input ||
      (is_state && (part.kind != Part::Kind::Connection || member.equation.statement != nullptr ||
                    is_assigned(part, member)))) {
    member.timing = Timing::Varying;
    return;
  }
  if (member.role == Role::Child) {
    member.timing = Timing::Unstored;
    return;
  }
  const int views_before = views_made;
  try {
    member.constant = before.gather(part, [&](Place& place) { return place.compute(member); });
  } catch (const ChangesWithTime&) {
    member.timing = Timing::Varying;
    return;
  }
  const Value& value = member.constant.value;
  const std::optional<Origin> origin = origin_of(value);
  if (member.role == Role::Definition && origin && origin->syntax().kind == DeclarationKind::Circuit)
    member.role = Role::Child;
  const bool may_hold_view = views_made != views_before && !is_data(value, before.block);
  member.timing =
      value.is_none() || may_hold_view || member.role == Role::Child ? Timing::Unstored : Timing::Constant;
  if (is_state && member.timing != Timing::Constant) member.timing = Timing::Varying;
  if (is_state && member.timing == Timing::Constant && earlier) {
    const Moment::Inside inside(before);
    member.constant = continued_state(*this, part, member.name, spread(e, part, member.constant));
  }
}

std::optional<Slot> Network::constant(Part& part, Line line, const ast::Expr& expr, const Adjust& adjust) {
  try {
    return before.gather(part, [&](Place& place) {
      const Place::Enter enter(place, line, brain_key);
      const Elaborator::At at(e, expr.span);
      const Value value = place.evaluate(expr, line.sight);
      return adjust ? adjust(place, value) : value;
    });
  } catch (const ChangesWithTime&) {
    return std::nullopt;
  }
}

Value Network::require_constant(std::string_view what, const std::function<Value()>& evaluate) const {
  try {
    return evaluate();
  } catch (const ChangesWithTime&) {
    refuse_change(what);
  }
}

void Network::refuse_change(std::string_view what) const {
  e.fail("not-constant-in-time", fmt::format("{} cannot change with time", what),
         "it cannot read a state, an input, `t` or `white()`");
}

ir::Value* Network::time_of(ir::Value* tick) const {
  return call_standard(e, "_time_of", {plain(tick), dt}).tensor()->data;
}

ir::Value* Network::end_of(ir::Value* tick) const {
  return call_standard(e, "_end_of_step", {plain(tick), dt}).tensor()->data;
}

Clock Network::clock_at(ir::Value* tick) const {
  ir::Value* t = time_of(tick);
  return {tick, t, t, key_of(e, run_key, "step", tick),
          e.ir.apply(Code::Divide, {e.ir.real(1), e.ir.apply(Code::Sqrt, {dt.data})})};
}

Moment& Network::start() {
  if (start_ == nullptr) {
    const ir::Builder::Inside inside(e.ir, before.block);
    const Saved context(e.context, before.context);
    Clock clock = clock_at(e.ir.integer(0));
    clock.noise_scale = e.ir.real(0);
    start_ = &keep<Moment>(*this, Moment::Phase::Start, clock, Record{});
  }
  return *start_;
}

Network::Visit::Visit(Moment& moment, const Part& part, const Member& member) : network_(moment.network) {
  std::vector<Visited>& visits = network_.visits_;
  const auto first = std::ranges::find_if(
      visits, [&](const Visited& each) { return each.moment == &moment && each.member == &member; });
  if (first != visits.end()) {
    std::vector<std::string> names;
    for (auto each = first; each != visits.end(); ++each) names.push_back(fmt::format("`{}`", each->name));
    network_.e.fail(
        "cycle", fmt::format("this cycle has no state: {} reads {}", fmt::join(names, " reads "), names[0]),
        "make one of them a `state` with an equation");
  }
  visits.push_back({&moment, &member, part.key(member.name)});
}

}  // namespace bnm::dynamics
