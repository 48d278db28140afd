#include "runtime/abi.h"

#include <bit>

#include "runtime/context.h"

namespace bnm::runtime {
namespace {

[[noreturn]] void fail_memory(Context* context, double bytes, std::int64_t site) {
  context->failure = Failure{Failure::Kind::Memory, site, {std::bit_cast<std::int64_t>(bytes)}};
  context->leave();
}

Failure failed_check(std::int64_t site, std::int64_t failed, const std::int64_t* shown, std::int64_t count,
                     std::int64_t lanes) {
  const int lane = std::countr_zero(static_cast<std::uint64_t>(failed));
  Failure failure{Failure::Kind::Check, site, {}};
  for (std::int64_t k = 0; k < count; ++k) failure.shown.push_back(shown[k * lanes + lane]);
  return failure;
}

}  // namespace

const void* input(Context* context, std::int64_t slot) { return context->run.host.inputs[slot]; }

void output(Context* context, std::int64_t channel, const Operand* values, std::int64_t count) {
  context->tell_warnings();
  if (!context->run.host.output(channel, {values, values + count})) stop(context);
}

void fail_check(Context* context, std::int64_t site, std::int64_t failed, const std::int64_t* shown,
                std::int64_t count, std::int64_t lanes) {
  context->failure = failed_check(site, failed, shown, count, lanes);
  context->leave();
}

void warn(Context* context, std::int64_t site, std::int64_t failed, const std::int64_t* shown,
          std::int64_t count, std::int64_t lanes) {
  if (!context->warnings.contains(site))
    context->warnings.emplace(site, failed_check(site, failed, shown, count, lanes));
}

void stop(Context* context) {
  context->failure = Failure{Failure::Kind::Stopped};
  context->leave();
}

void* allocate(Context* context, double bytes, std::int64_t site) {
  if (bytes <= static_cast<double>(context->run.budget.limit())) {
    if (void* data = context->workspace.arena.allocate(static_cast<std::int64_t>(bytes))) return data;
  }
  fail_memory(context, bytes, site);
}

std::int64_t mark(Context* context) { return context->workspace.arena.mark(); }

void release(Context* context, std::int64_t mark) { context->workspace.arena.release(mark); }

void discard(Context* context, void* data) { context->workspace.arena.discard(data); }

Bag* open_bag(Context* context) {
  return context->workspace.bags.emplace_back(std::make_unique<Bag>()).get();
}

BagPiece* open_piece(Bag* bag, std::int64_t first_turn) { return bag->open_piece(first_turn); }

void append(Context* context, BagPiece* piece, const void* data, std::int64_t rows, std::int64_t bytes,
            std::int64_t site) {
  if (!piece->append(context->run.budget, data, rows, bytes)) {
    fail_memory(context, static_cast<double>(piece->bytes + bytes), site);
  }
}

std::int64_t count_rows(Bag* bag) { return bag->total(&BagPiece::rows); }

void* join(Context* context, Bag* bag, std::int64_t site) {
  void* joined = allocate(context, static_cast<double>(bag->total(&BagPiece::bytes)), site);
  bag->move_to(static_cast<std::byte*>(joined));
  std::erase_if(context->workspace.bags, [&](const auto& owned) { return owned.get() == bag; });
  return joined;
}

}  // namespace bnm::runtime
