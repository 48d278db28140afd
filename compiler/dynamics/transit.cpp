#include "compiler/dynamics/transit.h"

#include "compiler/dynamics/connection.h"
#include "compiler/dynamics/history.h"
#include "compiler/dynamics/network.h"
#include "compiler/elaborate/convert.h"

namespace bnm::dynamics {

using namespace elaborate;
using ClauseKind = ast::Clause::Kind;

namespace {

constexpr std::string_view kRing = "%sent";
constexpr std::string_view kQueue = "%queued";

// The rows for the longest delay of one kind from the group, or null if there is none.
ir::Value* rows_needed(Network& network, const Part& group, bool is_shared) {
  Elaborator& e = network.e;
  ir::Value* most = nullptr;
  for (Part& part : network.parts) {
    if (part.source.part != &group || !part.delay || part.delay->is_shared != is_shared ||
        !part.clause(ClauseKind::OnPre))
      continue;
    const Elaborator::At at(e, part.span());
    ir::Value* rows =
        ring_length(e, is_shared ? part.delay->value : field_of(e, schedule_of(network, part), "longest"));
    most = most != nullptr ? e.ir.apply(ir::Code::Max, {most, rows}) : rows;
  }
  return most;
}

}  // namespace

void add_transit_states(Network& network, Part& group, Record& states) {
  Elaborator& e = network.e;
  const Elaborator::At at(e, group.span());
  const Value silent = plain(group.clause(ClauseKind::SpikeCount) ? e.ir.integer(0) : e.ir.boolean(false));
  if (ir::Value* rows = rows_needed(network, group, true))
    states.set(group.key(kRing), repeat(e, silent, ir::Values{rows, group.count}));
  if (ir::Value* rows = rows_needed(network, group, false))
    states.set(group.key(kQueue),
               call_standard(e, "_empty_queue", {plain(rows), plain(group.count), silent}));
}

Record send(Moment& integrated, const Part& group, const Firing& firing, Record states) {
  Elaborator& e = integrated.network.e;
  ir::Value* tick = integrated.clock.tick;
  if (const Value* ring = states.find(group.key(kRing)))
    states.set(group.key(kRing), with_row(e, *ring, tick, firing.fired));
  if (const Value* queue = states.find(group.key(kQueue)))
    states.set(group.key(kQueue), call_standard(e, "_enqueued", {*queue, plain(tick), firing.fired}));
  return states;
}

Firing arrivals(Moment& integrated, Part& connection, const Record& states) {
  Elaborator& e = integrated.network.e;
  const Part& group = *connection.source.part;
  const Value tick = plain(integrated.clock.tick);
  const Slot& delay = connection.delay.value();
  if (!delay.is_shared) {
    return {.spiking =
                call_standard(e, "_arrivals",
                              {schedule_of(integrated.network, connection), *states.find(group.key(kQueue)),
                               tick, plain(connection.source.first)})};
  }
  const Value fired = call_standard(e, "_row_before", {*states.find(group.key(kRing)), tick, delay.value});
  return {fired, call_standard(e, "_spiking", {fired})};
}

}  // namespace bnm::dynamics
