#include "compiler/dynamics/recording.h"

#include "compiler/dynamics/continuation.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {
namespace {

using namespace elaborate;
using Role = Member::Role;

bool is_numbers(const Value& value) {
  const Record* record = value.record();
  return record == nullptr ? value.tensor() != nullptr
                           : std::ranges::all_of(record->fields,
                                                 [](const Field& field) { return is_numbers(field.value); });
}

// A neuron that is simulated alone has no axis of neurons.
Value as_shown(Elaborator& e, const Part& part, const Value& value) {
  return part.parent == nullptr && part.count != nullptr ? element_at(e, value, e.ir.integer(0)) : value;
}

using Choose = std::function<Value(const Part&, const Member&)>;

void warn_of_hidden(Elaborator& e, const Part& part, const Member& member) {
  const Elaborator::At at(e, member.line.statement != nullptr ? member.line.statement->span : part.span());
  e.warn(e.ir.boolean(false),
         fmt::format("a run of {} has a `{}` of its own, so this member shows only in `last`", part.title(),
                     member.name),
         "rename the member to record it", {});
}

Record nest(Elaborator& e, Part& part, const Choose& choose,
            const std::function<Record(const Part&)>& extras) {
  Record nested = extras(part);
  for (const Member* member : part.fields()) {
    if (member->name.starts_with('%')) continue;
    const Value value =
        member->child != nullptr ? nest(e, *member->child, choose, extras) : choose(part, *member);
    if (nested.find(member->name) != nullptr) {
      warn_of_hidden(e, part, *member);
    } else if (!value.is_none()) {
      nested.set(member->name, value);
    }
  }
  return nested;
}

bool is_worked_out(const Member& member) {
  return member.timing == Member::Timing::Varying && member.role != Role::State;
}

Record values_of(Moment& moment, const std::function<bool(const Member&)>& is_wanted) {
  Elaborator& e = moment.network.e;
  Record row;
  for (Part& part : moment.network.parts) {
    for (Member* member : part.fields()) {
      if (member->role == Role::Child || member->role == Role::Function || member->role == Role::Size ||
          !is_wanted(*member))
        continue;
      const Value value = moment.whole(part, *member);
      if (is_numbers(value)) row.set(part.key(member->name), as_shown(e, part, value));
    }
  }
  return row;
}

// What is worked out from the states goes in a loop of one turn, so that it cannot stop the run unless it is
// used.
Record last_values(Moment& last) {
  Elaborator& e = last.network.e;
  const Value worked_out = collect(e, e.ir.integer(1), [&](ir::Value* /*turn*/) {
    return values_of(last.network.moment(last.states, last.clock), is_worked_out);
  });
  return overlaid(values_of(last, std::not_fn(is_worked_out)),
                  *element_at(e, worked_out, e.ir.integer(0)).record());
}

}  // namespace

Record sample(Moment& moment) {
  return values_of(moment, [](const Member& member) { return member.timing == Member::Timing::Varying; });
}

Record assemble(Moment& last, const Recording& recording) {
  Elaborator& e = last.network.e;
  Part& root = last.network.parts[0];
  const Record finals = last_values(last);
  const Choose at_end = [&](const Part& part, const Member& member) {
    const Value* value = finals.find(part.key(member.name));
    return value != nullptr ? *value : Value{};
  };
  const Choose over_time = [&](const Part& part, const Member& member) -> Value {
    if (const Value* rows = recording.rows.find(part.key(member.name))) return *rows;
    if (member.timing == Member::Timing::Varying) return {};
    return member.role == Role::State ? repeat(e, at_end(part, member), {&recording.samples, 1})
                                      : at_end(part, member);
  };
  const auto spikes_of = [&](const Part& part) {
    const Value* spikes = recording.spikes.find(part.path);
    if (spikes == nullptr) return Record{};
    return Record{
        {{"spikes", call_standard(e, "_tagged_spikes", {*spikes, recording.window, plain(part.count)})},
         {"count", as_shown(e, part, *last.states.find(part.key(kCount)))}}};
  };
  const auto edits = [&](const Part& part) { return edits_of(last.network, part); };
  Record run{{{"last", nest(e, root, at_end, edits)}}};
  return overlaid(run, nest(e, root, over_time, spikes_of));
}

}  // namespace bnm::dynamics
