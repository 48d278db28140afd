// What a name means at a place: a member, an index, an end of a connection, or the clock.
#include "compiler/dynamics/history.h"
#include "compiler/dynamics/network.h"
#include "compiler/dynamics/place.h"
#include "compiler/dynamics/view.h"
#include "compiler/elaborate/globals.h"

namespace bnm::dynamics {

using namespace elaborate;
using ir::Code;
using Role = Member::Role;
using Phase = Moment::Phase;

Scope Place::bind_names(const ast::Names& names, const ast::Names& not_only_called, Sight sight,
                        const Member* self) {
  Scope scope = part.scope_of(sight);
  for (const std::string& name : names) {
    // As a call does, skip a number that has the name of a function: `rate = mean(x)` beside `mean = ...`.
    const Member* member = visible_member(name, sight, self);
    if (member == nullptr && sight < Sight::Own) member = part.parent->find(name);
    if (!not_only_called.contains(name) && member != nullptr && !may_be_function(e_, *member, scope))
      continue;
    if (std::optional<Value> value = resolve(name, sight, self)) scope = scope.with(name, std::move(*value));
  }
  return scope.behind(Scope::Barrier::Value);
}

// A line does not see the name that it defines, so `state w = w` reads a parameter or an outer name.
Member* Place::visible_member(const std::string& name, Sight sight, const Member* self) {
  if (sight == Sight::Outer) return nullptr;
  Member* member = part.find(name);
  const bool in_signature = self != nullptr && self->parameter != nullptr;
  if (member != nullptr && (member == self || in_signature || member->parameter != nullptr)) {
    const auto parameter = std::ranges::find_if(part.parameters, [&](const Member& each) {
      return each.name == name && (sight == Sight::Inline || each.line.sight == sight) &&
             (self == nullptr || each.parameter != self->parameter);
    });
    member = parameter != part.parameters.end() ? &*parameter : nullptr;
  }
  const bool is_hidden = member != nullptr && sight == Sight::Inline && member->line.sight >= Sight::Own &&
                         member->role != Role::State && part.parent->knows(name);
  return is_hidden ? nullptr : member;
}

std::optional<Value> Place::resolve(const std::string& name, Sight sight, const Member* self) {
  if (Member* member = visible_member(name, sight, self)) return read(*member);
  if (std::optional<Value> value = index_named(name, sight)) return value;
  if (sight >= Sight::Own) return clock_named(name);
  if (outer_ == nullptr)
    outer_ = is_in_event ? &neighbour(*part.parent, nullptr) : &moment.place(*part.parent);
  return outer_->resolve(name, Sight::Own);
}

std::optional<Value> Place::index_named(const std::string& name, Sight sight) {
  if (part.kind == Part::Kind::Connection) {
    if (name == "pre" || name == "post") return end_view(name == "pre" ? part.source : part.target);
    const Part::End* end = end_indexed_by(e_, part, name, sight);
    if (end == nullptr) return std::nullopt;
    return plain(e_.ir.apply(Code::Add, {end_index(*end), end->first_index}));
  }
  if (part.kind != Part::Kind::Group) return std::nullopt;
  if (sight == Sight::Outer) {
    const bool is_binder = part.binder && part.statement->as<ast::Group>()->members.value().name == name;
    return is_binder ? std::optional(part.binder(index)) : std::nullopt;
  }
  if (name == "refractory") return read(*part.find_field(name));
  return name == "i" && !part.knows(name) ? std::optional<Value>(plain(index)) : std::nullopt;
}

std::optional<Value> Place::clock_named(const std::string& name) {
  if (name == "dt") return moment.network.dt;
  if (name != "t" && name != "tick") return std::nullopt;
  if (moment.phase == Phase::Before) throw ChangesWithTime{};
  return name == "t" ? moment.network.dt.with(moment.clock.t) : plain(moment.clock.tick);
}

Place& Place::neighbour(Part& other, ir::Value* position) {
  const ir::Builder::Inside inside(e_.ir, block_);
  Place& there = moment.place(other, position);
  there.is_in_event = is_in_event;
  there.changed = changed;
  return there;
}

ir::Value* Place::end_index(const Part::End& end) {
  ir::Value*& known = &end == &part.source ? source : target;
  if (known == nullptr) {
    const ir::Builder::Inside inside(e_.ir, block_);
    known = e_.ir.index(field_of(e_, part.wiring, &end == &part.source ? "i" : "j").tensor()->data, index);
  }
  return known;
}

ir::Value* Place::neuron_index(const Part::End& end) {
  return e_.ir.apply(Code::Add, {end_index(end), end.first});
}

// An event reads one neuron as it stands. A continuous synapse reads what the group has made for all.
Value Place::end_view(const Part::End& end) {
  Place& neuron = neighbour(*end.part, neuron_index(end));
  return view_of_one(e_, *end.part, [this, &neuron, &end](Member& member) {
    if (is_in_event || member.role == Role::Function || moment.network.constant(*end.part, member) != nullptr)
      return neuron.read(member);
    if (&end == &part.source && part.delay) return delayed_source(*this, member);
    const Value all = moment.whole(*end.part, member);
    return all.is_none() ? neuron.read(member) : element_at(e_, all, neuron.index);
  });
}

const Part::End* end_indexed_by(Elaborator& e, Part& connection, const std::string& name, Sight sight) {
  for (const Part::End* end : {&connection.source, &connection.target}) {
    if (sight < Sight::Own && name == end->index) return end;
  }
  if (name != "i" && name != "j") return nullptr;
  const Part::End* end = name == "i" ? &connection.source : &connection.target;
  Part& holder = sight >= Sight::Own ? connection : *connection.parent;
  const Sight from = std::max(sight, Sight::Own);
  if (!holder.knows(name, from)) return end;
  if (end->index == name && holder.find(name) == nullptr) return end;
  if (end->index.empty() && is_top_level_number(e, holder, name, from)) {
    e.fail("duplicate-name", fmt::format("`{0}` may mean the synapse's index, or the top-level `{0}`", name),
           "name the indices, as in `connect E[a] -> I[b]`, or rename the top-level one");
  }
  return nullptr;
}

bool is_top_level_number(Elaborator& e, Part& part, const std::string& name, Sight sight) {
  const Scope& scope = part.scope_of(sight);
  if (part.find(name) != nullptr || scope.find(name) || !part.knows(name, sight)) return false;
  const Value value = look_up(e, name, scope);
  return value.tensor() != nullptr && value.tensor()->rank() == 0 && value.tensor()->dimension == Dimension{};
}

}  // namespace bnm::dynamics
