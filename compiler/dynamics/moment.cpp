#include "compiler/dynamics/moment.h"

#include "compiler/dynamics/inputs.h"
#include "compiler/dynamics/network.h"
#include "compiler/dynamics/place.h"
#include "compiler/elaborate/convert.h"
#include "compiler/ir/dependence.h"

namespace bnm::dynamics {

using namespace elaborate;
using Role = Member::Role;

Moment::Moment(Network& owner, Phase when, Clock time, Record values)
    : network(owner),
      phase(when),
      clock(time),
      states(std::move(values)),
      block(owner.e.ir.block()),
      context(owner.e.context) {}

Moment::Inside::Inside(Moment& moment)
    : block(moment.network.e.ir, moment.block),
      stream(moment.network.e.context.stream, moment.context.stream) {}

Place& Moment::place(Part& circuit) {
  Place*& found = circuits_[&circuit];
  if (found == nullptr) {
    const Inside inside(*this);
    found = &place(circuit, nullptr);
  }
  return *found;
}

Place& Moment::place(Part& part, ir::Value* index) { return network.keep<Place>(*this, part, index); }

Value Moment::once(const std::string& key, const std::function<Value()>& make) {
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  const Inside inside(*this);
  const Saved outer(network.e.context, context);
  Value value = make();
  return made_[key] = std::move(value);
}

Slot Moment::gather(Part& part, const Each& each) {
  Elaborator& e = network.e;
  const Inside inside(*this);
  if (part.count == nullptr) return {each(place(part))};
  const Element element = [&](ir::Value* index) { return each(place(part, index)); };
  ir::Block* body = e.ir.open_body(part.count, {});
  ir::Value* index = body->parameters[0];
  const Value row = in_turn(e, body, [&] { return element(index); });
  const ir::Values data = leaves(row);
  if (!is_data(row, block) ||
      std::ranges::any_of(data, [&](const ir::Value* leaf) { return ir::flows_into(index, leaf->shape); })) {
    return {};
  }
  if (phase == Phase::Before && !ir::flows_into(index, data)) return {element(e.ir.integer(0))};
  const bool reads_source = phase == Phase::Before && part.kind == Part::Kind::Connection &&
                            ir::flows_into(field_of(e, part.wiring, "i").tensor()->data, data);
  return {with_leaves(row, e.ir.loop(body, {}, {.collects = rectangular_rows(e, body, row, element)}), 1),
          false, reads_source ? by_source(part, each) : Value{}};
}

Value Moment::by_source(Part& connection, const Each& each) {
  Elaborator& e = network.e;
  ir::Block* body = e.ir.open_body(shape_of(first_synapses(connection, connection.source))[0], {});
  ir::Value* id = nullptr;
  const Element element = [&](ir::Value* source) {
    Place& synapse = first_synapse(connection, connection.source, source);
    id = synapse.index;
    return each(synapse);
  };
  const Value row = in_turn(e, body, [&] { return element(body->parameters[0]); });
  if (ir::flows_into(id, leaves(row))) return {};
  return with_leaves(row, e.ir.loop(body, {}, {.collects = rectangular_rows(e, body, row, element)}), 1);
}

Value Moment::first_synapses(Part& connection, const Part::End& end) {
  const std::string function = &end == &connection.source ? "_first_from_each" : "_first_onto_each";
  return network.before.once(connection.key("%" + function),
                             [&] { return call_standard(network.e, function, {connection.wiring}); });
}

Place& Moment::first_synapse(Part& connection, const Part::End& end, ir::Value* neuron) {
  const Value first = element_at(network.e, first_synapses(connection, end), neuron);
  Place& synapse = place(connection, field_of(network.e, first, "id").tensor()->data);
  (&end == &connection.source ? synapse.source : synapse.target) =
      field_of(network.e, first, "neuron").tensor()->data;
  return synapse;
}

Value Moment::whole(Part& part, Member& member) {
  Elaborator& e = network.e;
  const Slot* constant = network.constant(part, member);
  if (part.count == nullptr &&
      (constant != nullptr || (member.role != Role::State && member.role != Role::Input)))
    return place(part).read(member);
  if (constant == nullptr && phase == Phase::Before && member.timing == Member::Timing::Varying)
    throw ChangesWithTime{};
  return once(fmt::format("{} {}", part.key(member.name), static_cast<int>(member.role)), [&]() -> Value {
    if (constant != nullptr) return spread(e, part, *constant);
    if (member.role == Role::Input) return total_input(*this, part, member);
    if (member.role == Role::State && phase == Phase::Start) return first_value(part, member);
    if (member.role == Role::State && !member.is_event_driven && member.gates == nullptr)
      return *states.find(part.key(member.name));
    return spread(e, part, gather(part, [&](Place& each) { return each.read(member); }));
  });
}

Value Moment::first_value(Part& part, Member& state) {
  Elaborator& e = network.e;
  const Value own = gather(part, [&](Place& each) { return each.compute(state); }).value;
  const Elaborator::At at(e, state.line.statement->span);
  if (own.is_none() || !is_data(own, block)) {
    e.fail("type-mismatch", fmt::format("the state `{}` must hold numbers of a fixed shape", state.name),
           "to draw its first value from a distribution, write `~`");
  }
  if (state.starter == nullptr) return with_shape_of(e, own, own);
  const ast::Start& start = *state.start.statement->as<ast::Start>();
  Place& circuit = place(*state.starter);
  const Place::Enter enter(circuit, state.start, network.run_key);
  const Value given = circuit.evaluate(*start.value, Sight::Own);
  return with_shape_of(
      e, start.is_draw ? call_member(e, broadcast_to(e, given, shape_of(own)), "draw", {}) : given, own);
}

}  // namespace bnm::dynamics
