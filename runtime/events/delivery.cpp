#include "runtime/events/delivery.h"

#include <algorithm>
#include <array>
#include <vector>

#include "runtime/events/counted_delivery.h"

namespace bnm::runtime {
namespace {

using std::int64_t;

// Counting takes a pass over all targets, which pays from about this many events for each.
constexpr double kEventsWorthCounting = 0.5;

template <int Bytes>
void add_one_by_one(const TargetList<Bytes> targets, const Jump jump) {
  if (jump.amounts != nullptr) {
    for (int64_t k = 0; k < targets.size; ++k) {
      const std::array amounts{jump.amounts[targets[k]], -0.0};
      jump.x[targets[k]] += amounts[jump.held != nullptr ? jump.held[targets[k]] : 0];
    }
    return;
  }
  if (jump.held == nullptr) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < targets.size; ++k) jump.x[targets[k]] += jump.amount;
    return;
  }
  const std::array amounts{jump.amount, -0.0};  // x + -0.0 is x for every x, and takes no branch.
#pragma GCC unroll 4
  for (int64_t k = 0; k < targets.size; ++k) jump.x[targets[k]] += amounts[jump.held[targets[k]]];
}

void add_batch(const SynapseStore& store, std::span<const int64_t> sources, const Jump& jump) {
  if (store.is_bit_matrix()) return add_counted(store, sources, jump);
  store.with_width([&](auto bytes) {
    int64_t events = 0;
    for (const int64_t source : sources) {
      const auto targets = store.list<bytes>(source);
      __builtin_prefetch(targets.data);
      __builtin_prefetch(targets.data + 64);
      events += targets.size;
    }
    const SynapseStore::Size size = store.size();
    if (!size.has_repeats &&
        static_cast<double>(events) > kEventsWorthCounting * static_cast<double>(size.targets))
      return add_counted(store, sources, jump);
    for (const int64_t source : sources) add_one_by_one(store.list<bytes>(source), jump);
  });
}

}  // namespace

void add_to_targets(const SynapseStore& store, std::span<const int64_t> neurons, int64_t first,
                    const Jump& jump) {
  const auto source_count = static_cast<std::uint64_t>(store.size().sources);
  std::array<int64_t, kMostCounted> batch;
  std::size_t filled = 0;
  for (const int64_t neuron : neurons) {
    batch[filled] = neuron - first;
    filled += static_cast<std::uint64_t>(neuron - first) < source_count ? 1 : 0;
    if (filled < batch.size()) continue;
    add_batch(store, batch, jump);
    filled = 0;
  }
  if (filled > 0) add_batch(store, std::span(batch).first(filled), jump);
}

void add_to_targets(const SynapseStore& store, std::span<const int64_t> neurons, int64_t first, Jump jump,
                    const Amounts& amounts) {
  if (amounts.classes.empty() || amounts.columns == 0 || neurons.empty()) return;
  const auto add_class = [&](int64_t row, std::span<const int64_t> members) {
    jump.amount = amounts.table[row * amounts.columns];
    if (amounts.columns > 1) jump.amounts = amounts.table + row * amounts.columns;
    add_to_targets(store, members, first, jump);
  };
  if (amounts.classes.size() == 1) return add_class(amounts.classes[0], neurons);
  const int64_t run = store.size().sources / std::ssize(amounts.classes);
  thread_local std::vector<std::pair<int64_t, int64_t>> by_class;
  thread_local std::vector<int64_t> members;
  by_class.clear();
  for (const int64_t neuron : neurons) {
    if (neuron >= first && neuron - first < store.size().sources)
      by_class.emplace_back(amounts.classes[(neuron - first) / run], neuron);
  }
  std::ranges::sort(by_class);
  for (auto next = by_class.begin(); next != by_class.end();) {
    const int64_t row = next->first;
    for (members.clear(); next != by_class.end() && next->first == row; ++next)
      members.push_back(next->second);
    add_class(row, members);
  }
}

}  // namespace bnm::runtime
