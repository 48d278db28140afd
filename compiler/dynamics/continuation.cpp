#include "compiler/dynamics/continuation.h"

#include "compiler/dynamics/events.h"
#include "compiler/dynamics/place.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using Role = Member::Role;

// A method that goes through loops and sweeps with the states, as a number would.
class KeptMethod : public Object {
 public:
  KeptMethod(Elaborator& e, Value method)
      : Object(e), method_(std::move(method)), parts_{{{"axes", plain(e.ir.boolean(true))}}} {}

  [[nodiscard]] std::string kind() const override { return "function"; }
  [[nodiscard]] bool is_callable() const override { return true; }
  Value call(Elaborator& e, const Arguments& arguments) const override {
    return elaborate::call(e, method_, arguments);
  }

  [[nodiscard]] ir::Values shape() const override { return shape_of(parts_); }
  Value at(Elaborator& e, ir::Value* position) const override {
    return with_parts(*element_at(e, parts_, position).record(), -1);
  }
  [[nodiscard]] const Record* parts() const override { return &parts_; }
  [[nodiscard]] const void* form() const override { return syntax_of(method_); }
  [[nodiscard]] Value with_parts(Record parts, int /*new_axes*/) const override {
    auto changed = std::make_shared<KeptMethod>(*this);
    changed->parts_ = std::move(parts);
    return changed;
  }

 private:
  Value method_;
  Record parts_;
};

// The name of a state that all of a connection's synapses share.
std::string shared_key(const Part& part, const std::string& name) { return part.key("%shared " + name); }

// The name of an event-driven state as it stood at the end.
std::string moved_key(const Part& part, const Member& state) { return part.key("%moved " + state.name); }

// Event-driven states stay as of their last event, so that halves equal the whole. But if the arguments have
// changed how they move since then, they start from where the earlier run ended.
Record caught_up(Moment& first, Part& connection) {
  Elaborator& e = first.network.e;
  const Slot each = first.gather(connection, [&](Place& synapse) {
    Record lazy{{{connection.key(kMovedTo), synapse.stored(kMovedTo)}}};
    Record moved{{{connection.key(kMovedTo), plain(first.clock.reached)}}};
    ir::Value* agree = e.ir.boolean(true);
    for (Member& state : connection.members) {
      const Value* at_end = first.network.earlier.value().find(moved_key(connection, state));
      if (!state.is_event_driven || at_end == nullptr) continue;
      const Value value = element_at(e, *at_end, synapse.index);
      agree = e.ir.apply(
          ir::Code::And,
          {agree, e.ir.apply(ir::Code::Equal, {value.tensor()->data, synapse.read(state).tensor()->data})});
      lazy.set(connection.key(state.name), synapse.stored(state.name));
      moved.set(connection.key(state.name), value);
    }
    return branch(
        e, agree, [&] { return lazy; }, [&] { return moved; }, "a state and its value in the earlier run");
  });
  return *each.value.record();
}

}  // namespace

Record continuation(Moment& last, const Value& method) {
  Network& network = last.network;
  Record states = last.states;
  Elaborator& e = network.e;
  for (Part& part : network.parts) {
    states.erase(part.key(kCount));
    for (Member& member : part.members) {
      if (member.is_event_driven) states.set(moved_key(part, member), last.whole(part, member));
      if (member.role == Role::State && member.timing == Member::Timing::Constant)
        states.set(member.constant.is_shared ? shared_key(part, member.name) : part.key(member.name),
                   member.constant.value);
    }
  }
  ir::Value* trial = e.context.trial_key != nullptr ? e.context.trial_key : e.root_key;
  Record kept{{{"states", states}, {"key", plain(network.run_key)}, {"trial", plain(trial)}}};
  if (dynamic_cast<const KeptMethod*>(method.object()) != nullptr) {
    kept.set("method", method);
  } else if (!method.is_none() && method.object()->home->depth == 0) {
    kept.set("method", std::make_shared<KeptMethod>(e, method));
  }
  return kept;
}

Slot continued_state(Network& network, const Part& part, const std::string& name, const Value& like) {
  Elaborator& e = network.e;
  const Value* shared = network.earlier.value().find(shared_key(part, name));
  const Value* each = network.earlier.value().find(part.key(name));
  if (shared != nullptr) return {*shared};
  const std::string what = name.starts_with('%') ? fmt::format("the delays or blocks of {}", part.title())
                                                 : fmt::format("the state `{}` of {}", name, part.title());
  if (each == nullptr) {
    e.fail("invalid-argument", fmt::format("the run that `from` names lacks {}", what),
           "continue a run of the same circuit; its arguments may differ");
  }
  const Value typed = widen(e, *each, like, "a state and its value in the earlier run");
  ir::Values data = leaves(typed);
  const ir::Values own = leaves(like);
  for (std::size_t k = 0; k < data.size(); ++k) {
    for (int axis = 0; axis < own[k]->rank(); ++axis) {
      require_same_size(
          e, data[k]->shape[axis], own[k]->shape[axis],
          fmt::format("the run that `from` names differs in the size of {}: {{}} against {{}}", what),
          "a run that continues another keeps its groups, wiring and longest delays");
    }
    if (own[k]->rank() > 0) data[k] = e.ir.reshape(data[k], own[k]->shape);
  }
  return {with_leaves(typed, data), part.count == nullptr};
}

Record continued_states(Network& network, const Record& like, ir::Value* tick) {
  Record states = like;
  for (Field& state : states.fields) {
    const std::size_t end_of_path = state.name.rfind('.') + 1;
    const Part& part = *std::ranges::find(network.parts, state.name.substr(0, end_of_path), &Part::path);
    const Slot slot = continued_state(network, part, state.name.substr(end_of_path), state.value);
    state.value = spread(network.e, part, slot);
  }
  if (!same_type(widen(network.e, like, states, "a state and its value in the earlier run"), like))
    throw Unsettled{states};
  states = *widen(network.e, states, like, "").record();
  for (Part& part : network.parts) {
    if (states.find(part.key(kMovedTo)) != nullptr)
      states = overlaid(states, caught_up(network.moment(states, network.clock_at(tick)), part));
  }
  return states;
}

}  // namespace bnm::dynamics
