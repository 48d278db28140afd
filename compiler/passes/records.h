// A record is what a long sequential loop collects, such as a simulation's trace. This finds the operations
// that could read a record as it is made, so that it need not be stored.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/ir.h"

namespace bnm::passes {

// The latest row that turn i of a loop reads is row i + base + shift, unless it is scattered.
struct Window {
  ir::Value* rows = nullptr;  // How many the record has.
  ir::Value* base = nullptr;  // Null for 0.
  std::int64_t shift = 0;
  bool is_scattered = false;  // Each turn computes one position, before its first Index of a record.
  // Each Index of a record, with how far its row lies before the latest.
  std::vector<std::pair<const ir::Op*, std::int64_t>> lags;
};

struct Readers {
  std::unordered_map<const ir::Op*, Window> loops;
  // Each is an Index of one fixed row, or a Product of a record with something else.
  std::unordered_set<const ir::Op*> others;
};

bool makes_records(const ir::Op& op);

// Those that must be rewritten before they can join the loops of their records. It also moves all readers
// ahead of the Checks that need the finished loop, since those cannot be what keeps them in range.
Readers find_readers(ir::Module& module);

// Whether a fold adds up so many reals that one running total would lose digits.
bool is_long_sum(const ir::Op& loop);

// Whether a loop that reads what a serial loop collects gains by joining it, given the cycles of a turn of
// each.
bool repays_joining(const ir::Op& reader, double reader_cycles, double maker_cycles);

}  // namespace bnm::passes
