#include "compiler/dynamics/method.h"

#include "compiler/dynamics/linear_system.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using Each = std::function<Value(const Part&, const Value&)>;

bool is_variable(const Drift& drift, const Member& member) {
  return std::ranges::count(drift.variables, &member, &Variable::state) > 0;
}

Record nest(const Drift& drift, const Part& part, const Record& states, const Each& each) {
  Record nested;
  for (const Member& member : part.members) {
    if (is_variable(drift, member)) nested.set(member.name, each(part, *states.find(part.key(member.name))));
    if (member.child == nullptr) continue;
    const Record inner = nest(drift, *member.child, states, each);
    if (!inner.fields.empty()) nested.set(member.name, inner);
  }
  return nested;
}

Record unnest(const Drift& drift, const Part& part, const Value& nested, Record states) {
  Elaborator& e = drift.network.e;
  for (const Member& member : part.members) {
    const std::string key = part.key(member.name);
    if (is_variable(drift, member))
      states.set(key, with_shape_of(e, field_of(e, nested, member.name), *states.find(key)));
    const bool has_variables =
        member.child != nullptr && std::ranges::any_of(drift.variables, [&](const Variable& variable) {
          return variable.part->path.starts_with(member.child->path);
        });
    if (has_variables)
      states = unnest(drift, *member.child, field_of(e, nested, member.name), std::move(states));
  }
  return states;
}

class DriftFunction : public Object {
 public:
  DriftFunction(const Drift& drift, Record states, Clock clock, ir::Value* latest, ir::Values noise)
      : Object(drift.network.e),
        drift_(drift),
        states_(std::move(states)),
        clock_(clock),
        latest_(latest),
        noise_(std::move(noise)),
        derivatives_(drift.network.e.context.derivatives) {}

  [[nodiscard]] std::string kind() const override { return "function"; }
  [[nodiscard]] bool is_callable() const override { return true; }
  [[nodiscard]] std::vector<std::string> field_names() const override { return {"is_local"}; }

  Value field(Elaborator& e, const std::string& /*name*/) const override {
    return nest(drift_, drift_.network.parts[0], states_, [&](const Part& part, const Value& state) {
      return map_fields(
          e, {state}, [&](const std::vector<Value>&) { return plain(e.ir.boolean(part.count != nullptr)); });
    });
  }

  Value call(Elaborator& e, const Arguments& arguments) const override {
    const Matched matched = match_arguments(e, "f", {{"x", true}, {"t", false}}, arguments);
    Network& network = drift_.network;
    Clock clock = clock_;
    if (matched[1])
      clock.t = in_common(e, network.dt, as_number(e, matched[1]->value, "the time"), "give {1} for {0}")
                    .second.data;
    if (latest_ != nullptr) clock.t = e.ir.apply(ir::Code::Min, {clock.t, latest_});
    const Record states = unnest(drift_, network.parts[0], matched[0].value().value, states_);
    ir::Values slopes = equations(e).slopes(states, clock);
    ir::Value* scale =
        e.ir.apply(ir::Code::Divide, {e.ir.real(1), e.ir.apply(ir::Code::Sqrt, {network.dt.data})});
    for (std::size_t k = 0; k < noise_.size(); ++k) slopes[k] = scaled_sum(e, scale, noise_[k], slopes[k]);
    slopes = drift_.unless_held(slopes, states, clock.tick);
    return nest(drift_, network.parts[0], drift_.with_variables(states, slopes),
                [&](const Part&, const Value& slope) {
                  return map_fields(e, {slope}, [&](const std::vector<Value>& field) {
                    return product_type(*field[0].tensor(), network.dt, field[0].tensor()->data, true);
                  });
                });
  }

 private:
  // Functions declare their derivatives only while one is being taken, so the equations are specialised again
  // then.
  const Drift& equations(Elaborator& e) const {
    if (e.context.derivatives <= derivatives_) return drift_;
    const Drift*& deeper = deeper_[e.context.derivatives];
    if (deeper == nullptr) {
      Moment& before = drift_.network.before;
      const ir::Builder::Inside inside(e.ir, before.block);
      Context context = before.context;
      context.derivatives = e.context.derivatives;
      const Saved outer(e.context, context);
      deeper = &drift_.network.keep<Drift>(drift_.network, drift_.first);
    }
    return *deeper;
  }

  const Drift& drift_;
  Record states_;
  Clock clock_;
  ir::Value* latest_;
  ir::Values noise_;
  int derivatives_;
  mutable std::map<int, const Drift*> deeper_;
};

}  // namespace

Value nested_variables(const Drift& drift, const Record& states) {
  return nest(drift, drift.network.parts[0], states, [](const Part&, const Value& state) { return state; });
}

Value drift_function(const Drift& drift, const Record& states, const Clock& clock) {
  return std::make_shared<DriftFunction>(drift, states, clock, nullptr, ir::Values{});
}

Record step_by_method(const Drift& drift, const Value& method, const Record& states, const Clock& clock,
                      const ir::Values& noise) {
  Network& network = drift.network;
  const Value f = std::make_shared<DriftFunction>(drift, states, clock, network.end_of(clock.tick), noise);
  const Value next = call_with(network.e, method,
                               {f, nested_variables(drift, states), network.dt.with(clock.t), network.dt});
  return unnest(drift, network.parts[0], next, states);
}

}  // namespace bnm::dynamics
