#include "compiler/dynamics/integrator.h"

#include "compiler/dynamics/method.h"
#include "compiler/dynamics/relax.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"

namespace bnm::dynamics {

using namespace elaborate;
using ir::Code;

Integrator::Integrator(const Drift& drift, Value method)
    : drift_(drift), e_(drift.network.e), method_(std::move(method)), is_exact_(drift.variables.size()) {
  if (!method_.is_none()) return;
  for (const LinearSystem& system : find_linear_systems(drift)) {
    const auto flow_over = [&](double fraction) {
      const Value span = plain(e_.ir.apply(Code::Multiply, {drift.network.dt.data, e_.ir.real(fraction)}));
      const auto integral = [&](const Value& slope) { return call_standard(e_, "_flow", {slope, span}); };
      const std::optional<LinearSystem> held = system.while_held();
      return Flow{system.map(integral), held ? held->map(integral) : Value{}};
    };
    const Value minus =
        system.map([&](const Value& slope) { return apply_unary(e_, ast::Operator::Negate, {slope}); });
    exact_.push_back({system, minus, flow_over(0.5), flow_over(1)});
    for (const std::size_t k : system.members) is_exact_[k] = true;
  }
  prepare_noise();
}

// One scale is exact for a variable unless it shares noise with one that forgets at another rate.
bool Integrator::needs_nodes(const LinearSystem& system) const {
  if (system.is_coupled()) return true;
  const std::size_t own = system.members[0];
  if (system.common_slope() == nullptr && drift_.mixes_noise[own]) return true;
  return std::ranges::any_of(exact_, [&](const Exact& other) {
    const bool is_alike =
        system.common_slope() != nullptr && system.common_slope() == other.system.common_slope();
    return !is_alike && std::ranges::any_of(other.system.members, [&](std::size_t k) {
      return k != own && drift_.shares_noise[own][k];
    });
  });
}

// A coupled system's noise has the covariance ∫ exp(A s) G Gᵀ exp(A s)ᵀ ds, which is that of a sum over Gauss
// nodes s of exp(A s) G times fresh draws. So G is never needed, and noise that equations share stays shared.
void Integrator::prepare_noise() {
  const Value dt = plain(drift_.network.dt.data);
  std::vector<Exact*> coupled;
  ir::Value* speed = e_.ir.real(0);
  ir::Value* frequency = e_.ir.real(0);
  for (Exact& each : exact_) {
    if (std::ranges::none_of(each.system.members, [&](std::size_t k) { return drift_.is_noisy[k]; }))
      continue;
    each.uses_nodes = needs_nodes(each.system);
    if (!each.uses_nodes) {
      each.noise.free =
          each.system.map([&](const Value& slope) { return call_standard(e_, "_noise_scale", {slope, dt}); });
      continue;
    }
    coupled.push_back(&each);
    const auto raised = [&](ir::Value* most, const std::string& measure) {
      const Value all =
          each.system.measure([&](const Value& slope) { return call_standard(e_, measure, {slope}); });
      return e_.ir.apply(Code::Max, {most, call_standard(e_, "max", {all}).tensor()->data});
    };
    speed = raised(speed, "_speed");
    frequency = raised(frequency, "_frequency");
  }
  if (coupled.empty()) return;
  nodes_ = call_standard(e_, "_noise_nodes", {plain(speed), plain(frequency), dt});
  for (Exact* each : coupled) {
    const auto carriers = [&](const LinearSystem& system) {
      return collect(e_, length_of(e_, nodes_, "nodes"), [&](ir::Value* k) {
        const Value place = field_of(e_, element_at(e_, nodes_, k), "place");
        return system.map(
            [&](const Value& slope) { return call_standard(e_, "_noise_carrier", {slope, place, dt}); });
      });
    };
    const std::optional<LinearSystem> held = each->system.while_held();
    each->noise = {carriers(each->system), held ? carriers(*held) : Value{}};
  }
}

ir::Values Integrator::noise(const Record& states, Clock clock) const {
  ir::Value* root_dt = e_.ir.apply(Code::Sqrt, {drift_.network.dt.data});
  const auto add_kicks = [&](const ir::Values& terms, ir::Value* node, ir::Values total) {
    for (std::size_t k = 0; k < terms.size(); ++k) {
      if (!is_exact_[k]) total[k] = scaled_sum(e_, root_dt, terms[k], total[k]);
    }
    for (const Exact& each : exact_) {
      const auto here = [&](const Value& all) {
        return each.uses_nodes && !all.is_none() ? element_at(e_, all, node) : all;
      };
      if (!each.noise.free.is_none())
        add_flow(each, {here(each.noise.free), here(each.noise.held)}, terms, states, clock.tick, total);
    }
    return total;
  };
  ir::Values kicks(drift_.variables.size());
  if (nodes_.is_none()) return add_kicks(drift_.noise(states, clock), nullptr, kicks);

  std::vector<std::size_t> kicked;
  ir::Values zeros;
  const ir::Values x = drift_.variables_of(states);
  for (std::size_t k = 0; k < x.size(); ++k) {
    const bool is_reached = std::ranges::any_of(exact_, [&](const Exact& each) {
      return !each.noise.free.is_none() && std::ranges::count(each.system.members, k) > 0;
    });
    if (!is_reached && !drift_.is_noisy[k]) continue;
    kicked.push_back(k);
    zeros.push_back(e_.ir.fill(e_.ir.real(0), x[k]->shape));
  }
  ir::Block* body = e_.ir.open_body(length_of(e_, nodes_, "nodes"), zeros);
  ir::Values sums;
  {
    const ir::Builder::Inside inside(e_.ir, body);
    ir::Value* node = body->parameters[0];
    clock.noise_key = e_.ir.apply(Code::Mix, {clock.noise_key, node});
    ir::Values terms = drift_.unless_held(drift_.noise(states, clock), states, clock.tick);
    ir::Value* share =
        e_.ir.apply(Code::Sqrt, {field_of(e_, element_at(e_, nodes_, node), "weight").tensor()->data});
    for (ir::Value*& term : terms) term = scaled_sum(e_, share, term, nullptr);
    for (std::size_t n = 0; n < kicked.size(); ++n) kicks[kicked[n]] = body->parameters[n + 1];
    kicks = add_kicks(terms, node, kicks);
    for (const std::size_t k : kicked) sums.push_back(kicks[k]);
  }
  sums = e_.ir.loop(body, zeros, {.carries = sums});
  for (std::size_t n = 0; n < kicked.size(); ++n) kicks[kicked[n]] = sums[n];
  return kicks;
}

void Integrator::add_flow(const Exact& each, const Flow& matrices, const ir::Values& x, const Record& states,
                          ir::Value* tick, ir::Values& total) const {
  ir::Values held = total;
  each.system.add_product(matrices.free, x, total);
  if (matrices.held.is_none()) return;
  each.system.add_product(matrices.held, x, held);
  const std::vector<std::size_t>& members = each.system.members;
  const std::size_t holder =
      *std::ranges::find_if(members, [&](std::size_t k) { return drift_.variables[k].state->is_held; });
  const Value& free_at = *states.find(drift_.variables[holder].part->key(kFreeAt));
  for (const std::size_t k : members)
    total[k] = call_standard(e_, "_unless_held", {plain(total[k]), plain(held[k]), free_at, plain(tick)})
                   .tensor()
                   ->data;
}

// total + the integral of exp(A s) over that fraction of a step, times the slopes. A is 0 outside the linear
// systems.
ir::Values Integrator::flow(const Record& states, ir::Value* tick, Flow Exact::* matrix, double fraction,
                            const ir::Values& slopes, ir::Values total) const {
  ir::Value* span = e_.ir.apply(Code::Multiply, {drift_.network.dt.data, e_.ir.real(fraction)});
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (!is_exact_[k]) total[k] = scaled_sum(e_, span, slopes[k], total[k]);
  }
  for (const Exact& each : exact_) add_flow(each, each.*matrix, slopes, states, tick, total);
  return total;
}

// The exponential midpoint rule: the rest, f(x) - A x, is taken halfway through the step. So is the time,
// which makes an input that switches between steps exact.
ir::Values Integrator::default_step(const Record& states, Clock clock, const ir::Values& kicks) const {
  clock.t = e_.ir.apply(Code::Fma, {drift_.network.dt.data, e_.ir.real(0.5), clock.t});
  const ir::Values first = drift_.slopes(states, clock);
  const auto held = [&](const ir::Values& changes) {
    return drift_.unless_held(changes, states, clock.tick);
  };
  ir::Values half_kicks;
  for (ir::Value* kick : kicks) half_kicks.push_back(scaled_sum(e_, e_.ir.real(0.5), kick, nullptr));
  const ir::Values halfway = held(flow(states, clock.tick, &Exact::half, 0.5, held(first), half_kicks));
  const bool is_linear = std::ranges::all_of(is_exact_, std::identity{}) &&
                         std::ranges::all_of(exact_, [](const Exact& each) { return each.system.is_closed; });
  ir::Values slopes =
      is_linear ? first : drift_.slopes(drift_.with_variables(states, moved(states, halfway)), clock);
  for (const Exact& each : exact_) {
    if (!each.system.is_closed) each.system.add_product(each.minus_slope, halfway, slopes);
    for (const std::size_t k : each.system.members) slopes[k] = each.system.is_closed ? first[k] : slopes[k];
  }
  return moved(states, held(flow(states, clock.tick, &Exact::whole, 1, held(slopes), kicks)));
}

ir::Values Integrator::moved(const Record& states, const ir::Values& changes) const {
  ir::Values x = drift_.variables_of(states);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = scaled_sum(e_, e_.ir.real(1), changes[k], x[k]);
  return x;
}

Record Integrator::step(const Record& states, const Clock& clock) const {
  if (drift_.variables.empty()) return states;
  const auto step = [&](const ir::Values& x) {
    const Record now = *with_leaves(states, x).record();
    if (method_.is_none()) return default_step(now, clock, noise(now, clock));
    return drift_.variables_of(step_by_method(drift_, method_, now, clock, drift_.noise(now, clock)));
  };
  return drift_.with_variables(states, relaxed_step(e_.ir, leaves(states), step));
}

}  // namespace bnm::dynamics
