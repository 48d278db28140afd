#include "compiler/dynamics/simulation.h"

#include "compiler/dynamics/blocks.h"
#include "compiler/dynamics/continuation.h"
#include "compiler/dynamics/gating.h"
#include "compiler/dynamics/history.h"
#include "compiler/dynamics/integrator.h"
#include "compiler/dynamics/lumping.h"
#include "compiler/dynamics/method.h"
#include "compiler/dynamics/recording.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/statements.h"
#include "compiler/ir/rewriter.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ir::Code;
using Role = Member::Role;

constexpr std::string_view kWhat = "the values of a state before and after a step";

// Runs lines such as `require(...)`, once.
void run_requirements(Moment& start, Part& part) {
  Elaborator& e = start.network.e;
  for (const Line& line : part.lines) {
    if (line.statement->as<ast::Evaluate>() == nullptr) continue;
    const auto run = [&](Place& place) {
      const Place::Enter enter(place, line, start.network.brain_key);
      run_statements(e, {line.statement, 1}, place.scope_for(*line.statement, line.sight));
      return Record{};
    };
    start.gather(part, run);
  }
}

void warn_of_frozen_draw(Elaborator& e, const Member& state) {
  if (state.equation.statement == nullptr || !ast::free_names(*state.equation.statement).contains("draw"))
    return;
  const Elaborator::At at(e, state.equation.statement->span);
  e.warn(e.ir.boolean(false), "a draw in an equation is made once, and is the same in every step",
         "for noise write `white()`; for a fixed draw, give it a name of its own", {});
}

Record first_states(Network& network) {
  Moment& start = network.start();
  Record states;
  for (Part& part : network.parts) {
    run_requirements(start, part);
    for (Member& member : part.members) {
      if (member.role != Role::State || member.timing != Member::Timing::Varying) continue;
      states.set(part.key(member.name), start.whole(part, member));
      warn_of_frozen_draw(network.e, member);
      const Elaborator::At at_part(network.e, part.span());
      const Elaborator::At at(network.e, member.line.statement->span);
      if (part.kind != Part::Kind::Connection)
        require_finite(start, part, member, start.whole(part, member), nullptr);
    }
  }
  add_event_states(network, states);
  return states;
}

// Builds with the first states, and again with wider ones and more histories until it needs no others.
Value settled(Network& network, const std::function<Value(const Record&)>& build) {
  constexpr int kAttempts = 50;
  Elaborator& e = network.e;
  network.complete();
  Record states = first_states(network);
  sample(network.start());  // Finds most histories.
  add_histories(network, states);
  for (std::size_t k = network.parts.size(); k-- > 0;) {
    if (network.parts[k].kind != Part::Kind::Connection) continue;
    lump(network, network.parts[k], states);
    share_gates(network, network.parts[k], states);
  }
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    add_histories(network, states);
    try {
      return build(states);
    } catch (const Unsettled& unsettled) {
      for (const Field& like : unsettled.like.fields) {
        if (const Value* state = states.find(like.name))
          states.set(like.name, widen(e, *state, like.value, kWhat));
      }
    }
  }
  e.fail("type-mismatch", "the states of this circuit never settle on one type", "give each state a type");
}

// What some steps give.
struct Stretch {
  Record states;
  Record rows{};
  Record spikes{};
};

class Simulation {
 public:
  Simulation(Network& network, const Record& plan, const Record& first)
      : network_(network),
        e_(network.e),
        plan_(plan),
        drift_(network, first),
        integrator_(drift_, *plan.find("method")) {}

  Value run() {
    Record states =
        network_.earlier ? continued_states(network_, drift_.first, number("first")) : drift_.first;
    const ir::Values sources = leaves(states);
    if (!plan_.find("skip")->is_none()) {
      states = loop(number("skip"), states, [&](ir::Value* k, const Record& before) {
                 ir::Value* tick = add(number("first"), k);
                 return Stretch{step(run_timed_blocks(network_, before, tick), tick).states};
               }).states;
    }
    for (const Part& part : network_.parts) {
      if (part.spike_line()) states.set(part.key(kCount), spread(e_, part, {plain(e_.ir.integer(0))}));
    }
    ir::Value* samples = as_size(e_, *plan_.find("samples"), "the number of samples");
    const Stretch whole =
        loop(samples, states, [&](ir::Value* k, const Record& before) { return sample_and_step(k, before); });
    Clock clock =
        network_.clock_at(e_.ir.apply(Code::Max, {number("first"), add(number("end"), e_.ir.integer(-1))}));
    clock.t = clock.reached = network_.time_of(number("end"));
    Moment& last = network_.moment(whole.states, clock);
    const Record run = assemble(last, {samples, whole.rows, whole.spikes, *plan_.find("window")});
    const Value result =
        call_standard(e_, "_finished_run", {run, plan_, continuation(last, *plan_.find("method"))});
    return whole.spikes.fields.empty() ? result : without_derivative(result, sources);
  }

 private:
  [[nodiscard]] ir::Value* number(std::string_view name) const { return plan_.find(name)->tensor()->data; }
  [[nodiscard]] ir::Value* add(ir::Value* a, ir::Value* b) const { return e_.ir.apply(Code::Add, {a, b}); }

  Stretch loop(ir::Value* count, const Record& first,
               const std::function<Stretch(ir::Value*, const Record&)>& turn) {
    const ir::Values firsts = leaves(first);
    ir::Block* body = e_.ir.open_body(count, firsts);
    Stretch next;
    ir::Values carries;
    {
      const ir::Builder::Inside inside(e_.ir, body);
      next = turn(body->parameters[0], *with_leaves(first, std::span(body->parameters).subspan(1)).record());
      if (!same_type(widen(e_, first, next.states, kWhat), first)) throw Unsettled{next.states};
      carries = leaves(widen(e_, next.states, first, kWhat));
      for (std::size_t k = 0; k < carries.size(); ++k) {
        if (firsts[k]->rank() > 0) carries[k] = e_.ir.reshape(carries[k], firsts[k]->shape);
      }
    }
    std::erase_if(next.rows.fields, [&](const Field& row) {
      return std::ranges::any_of(leaves(row.value),
                                 [&](const ir::Value* leaf) { return !in_sight(e_, leaf->shape); });
    });
    const ir::Values results = e_.ir.loop(body, firsts, {carries, leaves(next.rows), leaves(next.spikes)});
    const ir::LoopYields kinds = ir::split(body->owner->loop, results);
    loops_.push_back(body->owner);
    return {*with_leaves(first, kinds.carries).record(), *with_leaves(next.rows, kinds.collects, 1).record(),
            *with_leaves(next.spikes, kinds.appends).record()};
  }

  // A sample shows the states after its step's `when` and `every` blocks, and before its integration.
  Stretch sample_and_step(ir::Value* k, const Record& before) {
    const bool is_sparse = !plan_.find("every")->is_none();
    ir::Value* tick = add(number("begin"), is_sparse ? e_.ir.apply(Code::Multiply, {k, number("every")}) : k);
    const Record states = run_timed_blocks(network_, before, tick);
    const Record row = sample(network_.moment(states, network_.clock_at(tick)));
    const auto later_step = [&](ir::Value* turn, const Record& so_far) {
      const Value due = branch(
          e_, e_.ir.apply(Code::Less, {e_.ir.integer(0), turn}),
          [&] { return run_timed_blocks(network_, so_far, add(tick, turn)); }, [&] { return so_far; }, kWhat);
      return step(*due.record(), add(tick, turn));
    };
    Stretch after =
        is_sparse ? loop(e_.ir.apply(Code::Min,
                                     {number("every"), e_.ir.apply(Code::Subtract, {number("end"), tick})}),
                         states, later_step)
                  : step(states, tick);
    after.rows = row;
    return after;
  }

  Stretch step(Record states, ir::Value* tick) {
    if (!same_type(only(states, drift_.first.names()), drift_.first)) throw Unsettled{states};
    Clock clock = network_.clock_at(tick);
    states = integrator_.step(remember(network_.moment(states, clock), Edge::Start), clock);
    clock.reached = network_.time_of(add(tick, e_.ir.integer(1)));
    states = relax_gates(network_.moment(states, clock));
    Clock at_end = clock;
    at_end.t = network_.end_of(tick);
    states = remember(network_.moment(states, at_end), Edge::End);
    Moment& integrated = network_.moment(states, clock);
    for (const Variable& variable : drift_.variables) {
      if (variable.part->sums != nullptr) continue;
      const Elaborator::At at_part(e_, variable.part->span());
      const Elaborator::At at(e_, variable.state->equation.statement->span);
      require_finite(integrated, *variable.part, *variable.state,
                     *states.find(variable.part->key(variable.state->name)), nullptr);
    }
    Firings firings;
    Stretch after{run_spikes(integrated, firings)};
    for (const Part& group : network_.parts) {
      if (!group.spike_line()) continue;
      ir::Value* spiking = firings.at(&group).spiking.tensor()->data;
      after.spikes.set(group.path, Record{{{"t", network_.dt.with(e_.ir.fill(clock.t, spiking->shape))},
                                           {"i", plain(spiking)}}});
    }
    return after;
  }

  // A spike jumps as the arguments move, so a derivative through the run would be silently wrong.
  Value without_derivative(const Value& result, ir::Values inputs) {
    if (e_.context.derivatives == 0) return result;
    for (const ir::Op* each : loops_) {
      if (each->block != e_.ir.block()) continue;
      const ir::Values used = ir::free_values(*each);
      inputs.insert(inputs.end(), used.begin(), used.end());
    }
    std::erase_if(inputs, [](const ir::Value* input) { return input->scalar != ir::Scalar::Real; });
    const Saved site(e_.ir.site,
                     e_.add_site({e_.diagnostic(
                         "no-derivative", "this circuit spikes, and a spike has no derivative",
                         "use rate units, or put the run inside `detach(...)` to hold it constant")}));
    std::map<ir::Value*, ir::Value*> sizes;
    return transform(result, [&](ir::Value* leaf) {
      ir::Values shape = leaf->shape;
      for (ir::Value*& size : shape) {
        if (std::ranges::count(loops_, size->op) == 0) continue;
        if (!sizes.contains(size)) sizes[size] = e_.ir.no_derivative(size, inputs);
        size = sizes[size];
      }
      return e_.ir.no_derivative(shape.empty() ? leaf : e_.ir.reshape(leaf, shape), inputs);
    });
  }

  Network& network_;
  Elaborator& e_;
  const Record& plan_;
  Drift drift_;
  Integrator integrator_;
  std::vector<const ir::Op*> loops_;
};

Network& network_of(Elaborator& e, const Value& instance, const Record& plan) {
  const auto network = std::make_shared<Network>(e, instance, plan);
  e.kept.push_back(network);
  return *network;
}

}  // namespace

Value simulate(Elaborator& e, const Value& instance, const Record& plan) {
  Network& network = network_of(e, instance, plan);
  return settled(network, [&](const Record& first) { return Simulation(network, plan, first).run(); });
}

Value vector_field(Elaborator& e, const Value& instance, const Record& plan) {
  Network& network = network_of(e, instance, plan);
  return settled(network, [&](const Record& first) {
    const Drift& drift = network.keep<Drift>(network, first);
    return Record{{{"start", nested_variables(drift, first)},
                   {"drift", drift_function(drift, first, network.start().clock)}}};
  });
}

Value constant_member(Elaborator& e, const Value& instance, const std::string& name) {
  Network& network = network_of(e, instance, *call_standard(e, "_default_plan", {}).record());
  Part& root = network.parts[0];
  return network.require_constant(fmt::format("outside a run, `{}`", name), [&] {
    return network.before.place(root, root.count != nullptr ? e.ir.integer(0) : nullptr)
        .read(*root.find(name));
  });
}

}  // namespace bnm::dynamics
