#include "compiler/dynamics/connection.h"

#include "compiler/dynamics/blocks.h"
#include "compiler/dynamics/drift.h"
#include "compiler/dynamics/linearity.h"
#include "compiler/dynamics/place.h"
#include "compiler/dynamics/view.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ClauseKind = ast::Clause::Kind;

// The name in `E[name]`, if that is how the end is written.
const ast::Name* subscript_of(const ast::Connect::End& written) {
  const auto* index = written.neurons->as<ast::Index>();
  const bool has_one = index != nullptr && index->subscripts.size() == 1 && !index->subscripts[0].is_slice;
  return has_one && written.index.empty() ? index->subscripts[0].first->as<ast::Name>() : nullptr;
}

// `E[i] -> I[j]` names the indices, whatever the top level calls `i` or `j`.
bool names_usual_indices(Elaborator& e, Part& circuit, const ast::Connect& line) {
  const auto is_named = [&](const ast::Connect::End& end, const std::string& name) {
    return subscript_of(end) != nullptr && subscript_of(end)->name == name && circuit.find(name) == nullptr &&
           !circuit.scope_of(Sight::Own).find(name);
  };
  if (!is_named(line.source, "i") || !is_named(line.target, "j")) return false;
  if (is_top_level_number(e, circuit, "i", Sight::Own) && is_top_level_number(e, circuit, "j", Sight::Own)) {
    e.fail("duplicate-name",
           "`i` and `j` may name the indices, or choose the two neurons that the top level gives",
           "give the indices or the top-level numbers other names");
  }
  return true;
}

Part::End find_end(Network& network, Part& circuit, const ast::Connect::End& written, bool names_index) {
  Elaborator& e = network.e;
  const Elaborator::At at(e, written.neurons->span);
  Part::End end{.index = written.index};
  const ast::Expr* neurons = written.neurons.get();
  const auto* index = neurons->as<ast::Index>();
  const bool has_one = index != nullptr && index->subscripts.size() == 1 && !index->subscripts[0].is_slice;
  const auto* name = subscript_of(written);
  if (name != nullptr && (names_index || !circuit.knows(name->name))) {
    end.index = name->name;
    neurons = index->target.get();
  } else if (has_one) {
    const Value position = network.require_constant("an index", [&] {
      return network.before.place(circuit).evaluate(*index->subscripts[0].first, Sight::Own);
    });
    if (!shape_of(position).empty())
      e.fail("type-mismatch", "the end of a connection is a slice, and this is an array of indices",
             "choose scattered neurons with `where` or `Pairs`");
  }
  const Value value = network.require_constant("the end of a connection", [&] {
    return network.before.place(circuit).evaluate(*neurons, Sight::Own);
  });
  const std::optional<Selection> found = selection_of(value);
  if (!found || found->part->kind != Part::Kind::Group) {
    e.fail("type-mismatch",
           fmt::format("a connection joins groups or slices of them, but this is {}", describe(value)),
           "make a group with `group E[n] = LIF()`; choose scattered neurons with `where` or `Pairs`");
  }
  end.part = found->part;
  end.first = found->first != nullptr ? found->first : e.ir.integer(0);
  end.count = found->first == nullptr ? end.part->count : found->count;
  if (end.count == nullptr) end.count = e.ir.integer(1);
  end.first_index = written.index.empty() ? e.ir.integer(0) : end.first;
  return end;
}

// The expression as a function of (i, j), which draws on the stream of its caller.
Value of_pair(Network& network, Part& connection, const ast::Expr& expr) {
  return make_function(network.e, "", [&network, &connection, &expr](Elaborator& e, const Arguments& given) {
    Place& pair = network.before.place(connection, nullptr);
    pair.source = as_int(e, given[0].value, "a source");
    pair.target = as_int(e, given[1].value, "a target");
    const Place::Enter enter(pair, {connection.statement, Sight::Outer}, nullptr);
    return pair.evaluate(expr, Sight::Outer);
  });
}

Value rule_of(Network& network, Part& connection, const ast::Expr* rule) {
  Elaborator& e = network.e;
  if (rule == nullptr) return call_standard(e, "All", {});
  const ast::Names names = ast::free_names(*rule);
  const auto mentions = [&](const Part::End& end, std::string_view side) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return name == side || end_indexed_by(e, connection, name, Sight::Outer) == &end;
    });
  };
  const bool by_source = mentions(connection.source, "pre");
  const bool by_target = mentions(connection.target, "post");
  if (!by_source && !by_target) return network.before.place(*connection.parent).evaluate(*rule, Sight::Own);
  return Record{{{"at", of_pair(network, connection, *rule)},
                 {"by_source", plain(e.ir.boolean(by_source))},
                 {"by_target", plain(e.ir.boolean(by_target))}}};
}

Value in_steps(Place& synapse, const Value& duration) {
  Network& network = synapse.moment.network;
  return call_standard(network.e, "_delay_steps",
                       {synapse.own_element(duration, 0, "the delay"), network.dt});
}

bool is_read_between_events(Part& connection, const Member& state) {
  ast::Names names;
  for (const Line& line : connection.lines) {
    const auto* clause = line.statement->as<ast::Clause>();
    if (line.statement->as<ast::Evaluate>() != nullptr) continue;  // It runs once, at the start.
    if (clause == nullptr || clause->kind >= ClauseKind::When) names.merge(ast::free_names(*line.statement));
  }
  for (const Member& other : connection.members) {
    if (&other != &state && other.equation.statement != nullptr)
      names.merge(ast::free_names(*other.equation.statement));
  }
  return connection.reach(std::move(names)).contains(state.name);
}

bool is_linear_in_itself(Network& network, Part& connection, const Member& state) {
  Elaborator& e = network.e;
  ir::Block* function = e.ir.open(ir::Block::Role::Function, {e.ir.real(0), e.ir.integer(0)});
  const ir::Builder::Inside inside(e.ir, function);
  const Value first =
      element_at(e, network.start().whole(connection, *connection.find(state.name)), function->parameters[1]);
  if (first.tensor() == nullptr || first.tensor()->rank() > 0) return false;
  Tensor any = first.tensor()->with(function->parameters[0]);
  any.kind = Kind::Real;
  Place& synapse = network.before.place(connection, function->parameters[1]);
  synapse.overrides.set(state.name, any);
  try {
    const Value slope = synapse.slope(state);
    require_slope_of(network, state, any, slope);
    return slope.tensor() != nullptr && slope.tensor()->rank() == 0 &&
           Linearity(*function, function->parameters[0], {}).of(slope.tensor()->data).order != Order::Other;
  } catch (const ChangesWithTime&) {
    return false;
  }
}

}  // namespace

void wire(Network& network, Part& connection) {
  Elaborator& e = network.e;
  const ast::Connect& line = *connection.statement->as<ast::Connect>();
  const bool names_indices = names_usual_indices(e, *connection.parent, line);
  connection.source = find_end(network, *connection.parent, line.source, names_indices);
  connection.target = find_end(network, *connection.parent, line.target, names_indices);
  if (!connection.source.index.empty() && connection.source.index == connection.target.index) {
    e.fail("duplicate-name", fmt::format("both ends name their index `{}`", connection.source.index),
           "write `E[i] -> I[j]`; `by OneToOne()` joins equal indices");
  }
  const Elaborator::At at(e, line.rule ? line.rule->span : connection.statement->span);
  connection.wiring = network.require_constant("the wiring", [&] {
    return call_standard(
        e, "_wire",
        {rule_of(network, connection, line.rule.get()), plain(connection.source.count),
         plain(connection.target.count), line.filter ? of_pair(network, connection, *line.filter) : Value{}});
  });
  connection.count = as_size(e, field_of(e, connection.wiring, "count"), "the number of synapses");
}

Place& synapse_at(Moment& moment, Part& connection, const Arguments& given) {
  Place& synapse = moment.place(connection, given[0].value.tensor()->data);
  synapse.source = given[1].value.tensor()->data;
  synapse.target = given[2].value.tensor()->data;
  return synapse;
}

void find_delay(Network& network, Part& connection) {
  const std::optional<Line> line = connection.clause(ClauseKind::Delay);
  if (!line) return;
  const Elaborator::At at(network.e, line->statement->span);
  connection.delay = network.constant(connection, *line, *line->clause().value, in_steps);
  if (!connection.delay) network.refuse_change("a delay");
}

Value schedule_of(Network& network, Part& connection) {
  Elaborator& e = network.e;
  return network.before.once(connection.key("%schedule"), [&] {
    const Line line = connection.clause(ClauseKind::Delay).value();
    const Value lag_of = make_function(e, "", [&](Elaborator& /*e*/, const Arguments& given) {
      Place& synapse = synapse_at(network.before, connection, given);
      const Place::Enter enter(synapse, line, network.brain_key);
      return in_steps(synapse, synapse.evaluate(*line.clause().value, line.sight));
    });
    return call_standard(e, "_schedule", {connection.wiring, lag_of});
  });
}

void find_event_driven_states(Network& network, Part& connection) {
  if (!connection.clause(ClauseKind::OnPre) && !connection.clause(ClauseKind::OnPost)) return;
  for (Member& state : connection.members) {
    state.is_event_driven =
        state.equation.statement != nullptr && !is_read_between_events(connection, state) &&
        !is_assigned(connection, state, ClauseKind::When) && is_linear_in_itself(network, connection, state);
  }
}

}  // namespace bnm::dynamics
