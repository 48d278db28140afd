#include "compiler/dynamics/inputs.h"

#include "compiler/dynamics/connection.h"
#include "compiler/dynamics/lumping.h"
#include "compiler/dynamics/network.h"
#include "compiler/dynamics/place.h"
#include "compiler/dynamics/view.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/operators.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ast::Operator;
using ir::Code;
using Role = Member::Role;

// What `holder.name` or `name` stands for.
std::pair<Selection, Member*> find_target(Network& network, Part& part, Line line, const ast::Expr& target) {
  Elaborator& e = network.e;
  const Elaborator::At at(e, target.span);
  const auto* field = target.as<ast::Member>();
  Selection holder{&part};
  if (part.kind == Part::Kind::Connection) {
    const auto* side = field != nullptr ? field->target->as<ast::Name>() : nullptr;
    if (side == nullptr || (side->name != "pre" && side->name != "post")) {
      e.fail("not-assignable", "outside a block, a synapse can only add to an input of `pre` or `post`",
             "write `post.drive += ...`, or put this in `on pre { }`");
    }
    holder = side->name == "pre" ? part.source : part.target;
  } else if (field != nullptr) {
    const Value value = network.require_constant("the choice of neurons", [&] {
      return network.before.place(part).evaluate(*field->target, line.sight);
    });
    const std::optional<Selection> found = selection_of(value);
    if (!found) {
      e.fail("not-assignable",
             fmt::format("{} is not a group, a connection or an inner circuit", describe(value)),
             "make a group with `group E[n] = LIF()`, and give each inner circuit a name of its own, as in "
             "`v1 = Area()`");
    }
    holder = *found;
  } else if (target.as<ast::Name>() == nullptr) {
    e.fail("not-assignable", "this cannot be assigned here",
           "index an input once, as in `E.drive[0..5] = ...`");
  }
  const std::string& name = field != nullptr ? field->name : target.as<ast::Name>()->name;
  Member* member = holder.part->find_field(name);
  if (member == nullptr) {
    std::vector<std::string> names;
    for (const Member* each : holder.part->fields()) names.push_back(each->name);
    e.fail("unknown-field", fmt::format("{} has no member `{}`", holder.part->title(), name),
           suggest(name, names, fmt::format("declare it there, as in `input {}: mV`", name)));
  }
  return {holder, member};
}

void add_feed(Network& network, Part& part, Line line) {
  Elaborator& e = network.e;
  const ast::Assignment& assignment = *line.statement->as<ast::Assignment>();
  const auto* index = part.kind == Part::Kind::Circuit ? assignment.target->as<ast::Index>() : nullptr;
  const ast::Expr& target = index != nullptr ? *index->target : *assignment.target;
  const auto [onto, member] = find_target(network, part, line, target);
  if (member->role != Role::Input) {
    const std::string for_state =
        part.kind == Part::Kind::Connection
            ? "a spike changes a state in `on pre { }`"
            : fmt::format(
                  "give a state its first value with `state {} = ...`, or change it in `when c {{ }}`",
                  target.span.text());
    e.fail(
        "not-assignable", fmt::format("`{}` is not an input of {}", member->name, onto.part->title()),
        member->role == Role::State ? for_state : fmt::format("declare it as `input {}: ...`", member->name));
  }
  if (!is_addition(assignment) && (assignment.op || part.kind == Part::Kind::Connection))
    e.fail("not-assignable", "an input is the sum of what it is given", "write `+=` or `-=`");
  const bool is_pre =
      part.kind == Part::Kind::Connection && target.as<ast::Member>()->target->as<ast::Name>()->name == "pre";
  member->feeds.push_back({&part, line, onto, index != nullptr ? &index->subscripts : nullptr, !is_pre});
}

void add_start(Network& network, Part& circuit, Line line) {
  const auto [onto, member] = find_target(network, circuit, line, *line.statement->as<ast::Start>()->target);
  if (member->role != Role::State || onto.first != nullptr) {
    network.e.fail("not-assignable", fmt::format("this is not a whole state of {}", onto.part->title()),
                   "write `state E.v = values`, with one value or one for each neuron");
  }
  if (member->starter == &circuit)
    network.e.fail("duplicate-name", "this state already has a first value", "keep one");
  if (member->starter != nullptr) return;  // An outer circuit overrides an inner one.
  member->starter = &circuit;
  member->start = line;
}

// What a connection gives each neuron of one end.
Value synaptic_sum(Moment& moment, const Feed& feed) {
  Elaborator& e = moment.network.e;
  if (moment.phase == Moment::Phase::Running && reads_sums(*feed.from, feed.line))
    return moment
        .gather(*feed.from->sums, [&](Place& sum) { return summed_synapse(sum).contribution(feed.line); })
        .value;
  const Value each = make_function(e, "", [&](Elaborator& /*e*/, const Arguments& given) {
    return synapse_at(moment, *feed.from, given).contribution(feed.line);
  });
  return call_standard(e, "_sum_onto", {feed.from->wiring, each, plain(e.ir.boolean(feed.onto_targets))});
}

Value with_feed(Moment& moment, const Member& input, const Value& total, const Feed& feed) {
  Elaborator& e = moment.network.e;
  const ast::Assignment& assignment = *feed.line.statement->as<ast::Assignment>();
  const bool is_synaptic = feed.from->kind == Part::Kind::Connection;
  Place& circuit = moment.place(is_synaptic ? *feed.from->parent : *feed.from);
  const Place::Enter enter(circuit, is_synaptic ? Line{feed.from->statement} : feed.line,
                           moment.network.brain_key);
  const Elaborator::At at(e, feed.line.statement->span);
  const auto add = [&](const Value& before, const Value& given) {
    const Value sum = apply_binary(e, assignment.op.value_or(Operator::Add),
                                   {before, 0, assignment.target->span}, {given, 0, assignment.value->span});
    if (shape_of(sum).size() == shape_of(before).size()) return sum;
    e.fail("shape-mismatch",
           fmt::format("the input `{}` is {} here, but it is given {}", input.name, describe(before),
                       describe(given)),
           "give it one value, or one for each element");
  };
  const Value given =
      is_synaptic ? synaptic_sum(moment, feed) : circuit.evaluate(*assignment.value, Sight::Own);
  const auto add_whole = [&](const Value& before) {
    if (feed.subscripts == nullptr) return add(before, given);
    const Subscripts some = evaluate(e, *feed.subscripts, circuit.scope_for(*assignment.target, Sight::Own));
    return replace(e, before, some, add(select(e, before, some), given));
  };
  if (feed.onto.first == nullptr) return add_whole(total);
  if (is_synaptic) {
    return change_some(e, total, feed.onto, [&](const Value& element, ir::Value* k) {
      return add(element, element_at(e, given, k));
    });
  }
  const Subscripts neurons = subscripts_of(e, feed.onto);
  return replace(e, total, neurons, add_whole(select(e, total, neurons)));
}

}  // namespace

void find_feeds_and_starts(Network& network, Part& part) {
  Part& circuit = part.kind == Part::Kind::Circuit || part.parent == nullptr ? part : *part.parent;
  for (const Line& line : part.lines) {
    const Place::Enter enter(network.before.place(circuit), {line.statement}, network.brain_key);
    if (line.statement->as<ast::Assignment>() != nullptr) add_feed(network, part, line);
    if (line.statement->as<ast::Start>() != nullptr) add_start(network, part, line);
  }
}

Value total_input(Moment& moment, Part& part, Member& input) {
  Elaborator& e = moment.network.e;
  const Value zero = moment.gather(part, [&](Place& place) { return place.compute(input); }).value;
  const Elaborator::At at(e, input.line.statement->span);
  const Network::Visit visit(moment, part, input);
  Value total = zero;
  for (const Feed& feed : input.feeds) total = with_feed(moment, input, total, feed);
  return call_standard(e, "_as_declared", {total, zero});
}

Value change_some(Elaborator& e, const Value& total, const Selection& some,
                  const std::function<Value(const Value&, ir::Value*)>& change) {
  return collect(e, some.part->count, [&](ir::Value* position) {
    const Value element = element_at(e, total, position);
    ir::Value* k = e.ir.apply(Code::Subtract, {position, some.first});
    ir::Value* is_among = some.count == some.part->count
                              ? e.ir.boolean(true)
                              : e.ir.apply(Code::And, {e.ir.apply(Code::LessEqual, {e.ir.integer(0), k}),
                                                       e.ir.apply(Code::Less, {k, some.count})});
    return branch(
        e, is_among, [&] { return change(element, k); }, [&] { return element; },
        "a state and what is added to it");
  });
}

}  // namespace bnm::dynamics
