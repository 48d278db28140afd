#include "compiler/dynamics/lumping.h"

#include "compiler/dynamics/blocks.h"
#include "compiler/dynamics/network.h"
#include "compiler/dynamics/relax.h"
#include "compiler/elaborate/convert.h"
#include "compiler/ir/dependence.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using ClauseKind = ast::Clause::Kind;

bool reads_any(Part& connection, ast::Names names, const ast::Names& states) {
  return std::ranges::any_of(connection.reach(std::move(names)),
                             [&](const std::string& name) { return states.contains(name); });
}

ast::Names stepped_states(const Part& connection) {
  ast::Names names;
  for (const Member& member : connection.members) {
    if (member.is_stepped()) names.insert(member.name);
  }
  return names;
}

bool only_adds(Part& connection, const ast::Statements& body, const ast::Names& states);

bool only_adds(Part& connection, const ast::Expr& expr, const ast::Names& states) {
  if (const auto* block = expr.as<ast::Block>()) return only_adds(connection, block->statements, states);
  const auto* choice = expr.as<ast::If>();
  if (choice == nullptr) return !reads_any(connection, ast::free_names(expr), states);
  return only_adds(connection, *choice->condition, states) && only_adds(connection, *choice->then, states) &&
         (!choice->otherwise || only_adds(connection, *choice->otherwise, states));
}

// Whether the statements use the states only as in `g += amount`.
bool only_adds(Part& connection, const ast::Statements& body, const ast::Names& states) {
  return std::ranges::all_of(body, [&](const ast::Statement& each) {
    if (const auto* evaluate = each.as<ast::Evaluate>())
      return only_adds(connection, *evaluate->value, states);
    const auto* assignment = each.as<ast::Assignment>();
    if (assignment != nullptr && assignment->target->as<ast::Name>() != nullptr && states.contains(each.name))
      return is_addition(*assignment) && only_adds(connection, *assignment->value, states);
    ast::Effects effects;
    add_effects(each, effects);
    effects.assigned.merge(ast::free_names(each));
    return !reads_any(connection, std::move(effects.assigned), states);
  });
}

// The continuous lines that read the states, unless one of them adds to `pre`.
std::optional<std::vector<const Feed*>> feeds_reading(Part& connection, const ast::Names& states) {
  std::vector<const Feed*> found;
  for (const Part* group : {connection.source.part, connection.target.part}) {
    for (const Member& input : group->members) {
      for (const Feed& feed : input.feeds) {
        if (feed.from != &connection || !reads_any(connection, ast::free_names(*feed.line.statement), states))
          continue;
        if (!feed.onto_targets) return std::nullopt;
        found.push_back(&feed);
      }
    }
  }
  return found;
}

// Its parameters are the states, the tick, the time, a synapse's id, source and target, and some reals.
ir::Block* open_for_synapse(Network& network, const Record& states, std::size_t reals) {
  ir::Values like = leaves(states);
  const Clock& clock = network.start().clock;
  like.insert(like.end(), {clock.tick, clock.t, clock.tick, clock.tick, clock.tick});
  like.insert(like.end(), reals, clock.t);
  return network.e.ir.open(ir::Block::Role::Function, like);
}

// Whether each slope and feed is a sum of the states, times what depends on the target alone.
bool is_additive(Network& network, Part& connection, const Record& states, const ast::Names& names,
                 const std::vector<const Feed*>& feeds) {
  Elaborator& e = network.e;
  const AnySynapse any(network, connection, states, names);
  ir::Block* function = any.function;
  Place& synapse = *any.place;
  const ir::Values& own = any.own;
  std::vector<Value> terms;
  for (const std::string& name : names) terms.push_back(synapse.slope(*connection.find(name)));
  for (const Feed* feed : feeds) terms.push_back(synapse.contribution(feed->line));
  for (const Value& term : terms) {
    if (term.tensor() == nullptr) return false;
    function->yields.push_back(term.tensor()->data);
  }
  const auto is_linear_in = [&](const ir::Value* state) {
    const Linearity linearity(*function, state, own);
    return std::ranges::none_of(
        function->yields, [&](const ir::Value* term) { return linearity.of(term).order == Order::Other; });
  };
  if (ir::flows_into(synapse.index, function->yields) || ir::flows_into(synapse.source, function->yields) ||
      !std::ranges::all_of(own, is_linear_in))
    return false;
  ir::Values at_rest = function->parameters;
  std::fill(at_rest.end() - std::ssize(own), at_rest.end(), e.ir.real(0));
  const ir::Builder::Inside unused(e.ir, e.ir.open(ir::Block::Role::Branch));
  return std::ranges::all_of(splice_relaxed(e.ir, *function, at_rest),
                             [](const ir::Value* term) { return ir::constant_real(term) == 0.0; });
}

bool can_lump(Network& network, Part& connection, const Record& states, const ast::Names& names) {
  const bool are_scalars = std::ranges::all_of(names, [&](const std::string& name) {
    const Tensor* state = states.find(connection.key(name))->tensor();
    return state != nullptr && state->rank() == 1 &&
           !is_assigned(connection, *connection.find(name), ClauseKind::When);
  });
  const bool only_jump = std::ranges::all_of(connection.lines, [&](const Line& line) {
    const auto* clause = line.statement->as<ast::Clause>();
    return clause == nullptr || (only_adds(connection, clause->body, names) &&
                                 (!clause->value || only_adds(connection, *clause->value, names)));
  });
  const std::optional<std::vector<const Feed*>> feeds = feeds_reading(connection, names);
  try {
    return are_scalars && only_jump && feeds && !feeds->empty() &&
           is_additive(network, connection, states, names, *feeds);
  } catch (const Unsettled&) {
    return false;
  }
}

}  // namespace

AnySynapse::AnySynapse(Network& network, Part& connection, const Record& states, const ast::Names& names)
    : function(open_for_synapse(network, states, names.size())), inside(network.e.ir, function) {
  const std::span<ir::Value* const> given = std::span(function->parameters).subspan(leaves(states).size());
  own.assign(given.begin() + 5, given.end());
  Moment& moment = network.moment(*with_leaves(states, function->parameters).record(),
                                  {given[0], given[1], given[1], network.start().clock.noise_key, given[1]});
  place = &moment.place(connection, given[2]);
  place->source = given[3];
  place->target = given[4];
  for (const std::string& name : names) {
    Tensor state = states.find(connection.key(name))->tensor()->with(own[place->overrides.fields.size()]);
    state.kind = Kind::Real;
    place->overrides.set(name, state);
  }
}

std::string stand_in_name(const Part& connection, std::string_view purpose) {
  return fmt::format("%{} of {}", purpose,
                     std::ranges::find(connection.parent->members, &connection, &Member::child)->name);
}

Part& add_stand_in(Network& network, Part& connection, const std::string& name, ir::Value* count,
                   const ast::Names& names) {
  Part& circuit = *connection.parent;
  Part& group = network.parts.emplace_back(
      Part{Part::Kind::Group, circuit.key(name) + ".", &circuit, connection.statement});
  circuit.members.push_back(
      {.role = Member::Role::Child, .name = name, .timing = Member::Timing::Unstored, .child = &group});
  group.count = count;
  for (const std::string& state : names) group.members.push_back(*connection.find(state));
  return group;
}

void lump(Network& network, Part& connection, Record& states) {
  Elaborator& e = network.e;
  const ast::Names names = stepped_states(connection);
  if (!can_lump(network, connection, states, names)) return;
  Part& sums =
      add_stand_in(network, connection, stand_in_name(connection, "sum"), connection.target.count, names);
  sums.summed = &connection;
  connection.sums = &sums;
  for (const std::string& state : names) {
    const Value first = *states.find(connection.key(state));
    ir::Value* shared = collapsed(e.ir, first.tensor()->data);
    if (ir::constant_real(shared) == 0.0 || ir::constant_int(shared) == 0) {
      states.set(sums.key(state), spread(e, sums, {first.tensor()->with(shared)}));
      continue;
    }
    states.set(sums.key(state), summed_by_target(e, connection, first));
  }
}

Value summed_by_target(Elaborator& e, const Part& connection, const Value& values) {
  const Value each = make_function(e, "", [&](Elaborator& /*e*/, const Arguments& given) {
    return element_at(e, values, given[0].value.tensor()->data);
  });
  return call_standard(e, "_sum_onto", {connection.wiring, each, plain(e.ir.boolean(true))});
}

Place& summed_synapse(Place& sum) {
  Place& synapse = sum.moment.place(*sum.part.summed, sum.moment.network.e.ir.integer(0));
  synapse.target = sum.index;
  for (Member& state : sum.part.members) synapse.overrides.set(state.name, sum.read(state));
  return synapse;
}

bool reads_sums(Part& connection, Line line) {
  return connection.sums != nullptr &&
         reads_any(connection, ast::free_names(*line.statement), stepped_states(connection));
}

}  // namespace bnm::dynamics
