#include "compiler/dynamics/history.h"

#include "compiler/dynamics/network.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ir::Code;

std::string ring_key(const std::string& key, Edge edge) {
  return edge == Edge::End ? key + " at the end" : key;
}

// What stdlib/stepping.bnm needs to read the history at this moment.
Record past_of(Moment& moment, Part& part, const std::string& name, const Value& steps,
               const std::function<Value(Moment&)>& value) {
  Network& network = moment.network;
  Elaborator& e = network.e;
  const std::string key = part.key(name);
  if (!network.histories.contains(key)) {
    const Moment::Inside inside(network.before);
    network.histories.emplace(key, History{value, ring_length(e, steps)});
  }
  const Value present = moment.once(key, [&] { return value(moment); });
  as_number(e, present, "what is delayed");
  if (moment.phase == Moment::Phase::Start) return {{{"present", present}}};
  const Value* ring = moment.states.find(key);
  if (ring == nullptr) throw Unsettled{};
  ir::Value* elapsed = e.ir.apply(Code::Subtract, {moment.clock.reached, network.time_of(moment.clock.tick)});
  return {{{"present", present},
           {"ring", *ring},
           {"ends", *moment.states.find(ring_key(key, Edge::End))},
           {"tick", plain(moment.clock.tick)},
           {"fraction", plain(e.ir.apply(Code::Divide, {elapsed, network.dt.data}))}}};
}

}  // namespace

Value delayed_value(Place& place, Sight sight, const ast::Call& call, const Scope& scope) {
  Moment& moment = place.moment;
  Network& network = moment.network;
  Elaborator& e = network.e;
  if (call.arguments.size() != 2 || !call.arguments[0].name.empty())
    e.fail("arguments", "`delayed` takes a value and a duration", "write `delayed(x, 5 ms)`");
  for (const ast::Named& argument : call.arguments) {
    for (const std::string& name : ast::free_names(*argument.value)) {
      const std::optional<Scope::Found> found = scope.find(name);
      if (!found || found->behind != Scope::Barrier::None || found->is_mutable) continue;
      e.fail("misplaced", fmt::format("`delayed` cannot read the local name `{}`", name),
             "delay a whole member; an array of durations broadcasts against it");
    }
  }
  if (moment.phase == Moment::Phase::Before) throw ChangesWithTime{};
  Part& part = place.part;
  const ast::Expr& expr = *call.arguments[0].value;
  const Line line{nullptr, sight};
  const std::optional<Slot> steps =
      network.constant(part, line, *call.arguments[1].value, [&](Place& each, const Value& duration) {
        return call_standard(e, "_delay_steps", {each.own_element(duration, 0, "the delay"), network.dt});
      });
  if (!steps) network.refuse_change("a delay");
  const std::string name = hidden_name("past", expr.span);
  const Value all = moment.once(part.key(name + " recalled"), [&] {
    const Record past = past_of(moment, part, name, steps->value, [&part, &expr, line](Moment& then) {
      return then
          .gather(part,
                  [&](Place& each) {
                    const Place::Enter enter(each, line, then.network.brain_key);
                    return each.evaluate(expr, line.sight);
                  })
          .value;
    });
    return call_standard(e, "_recall", {past, steps->value});
  });
  return element_of(e, {all, place.index == nullptr}, place.index);
}

Value delayed_source(Place& synapse, Member& member) {
  Moment& moment = synapse.moment;
  Elaborator& e = moment.network.e;
  Part& connection = synapse.part;
  const Slot& steps = connection.delay.value();
  const std::string name = "%past " + member.name;
  const Record past = past_of(
      moment, connection, name, steps.value,
      [&group = *connection.source.part, &member](Moment& then) { return then.whole(group, member); });
  ir::Value* neuron = synapse.neuron_index(connection.source);
  if (!steps.is_shared)
    return call_standard(e, "_recall_one", {past, element_of(e, steps, synapse.index), plain(neuron)});
  return element_at(e,
                    moment.once(connection.key(name + " recalled"),
                                [&] { return call_standard(e, "_recall", {past, steps.value}); }),
                    neuron);
}

void add_histories(Network& network, Record& states) {
  for (const auto& [key, history] : network.histories) {
    if (states.find(key) != nullptr) continue;
    const Value ring = repeat(network.e, history.value(network.start()), {&history.length, 1});
    for (const Edge edge : {Edge::Start, Edge::End}) states.set(ring_key(key, edge), ring);
  }
}

Record remember(Moment& moment, Edge edge) {
  Record states = moment.states;
  for (const auto& [key, history] : moment.network.histories) {
    const Value* ring = states.find(ring_key(key, edge));
    if (ring == nullptr) throw Unsettled{};
    const Value row = moment.once(key, [&] { return history.value(moment); });
    states.set(ring_key(key, edge), with_row(moment.network.e, *ring, moment.clock.tick, row));
  }
  return states;
}

ir::Value* ring_length(Elaborator& e, const Value& steps) {
  return as_size(e, call_standard(e, "_ring_length", {steps}), "the steps of a delay");
}

Value with_row(Elaborator& e, const Value& ring, ir::Value* tick, const Value& row) {
  return with_element(e, ring, e.ir.apply(Code::Modulo, {tick, shape_of(ring)[0]}), row);
}

}  // namespace bnm::dynamics
