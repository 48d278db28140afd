// What holds an operation in its place, besides its operands.
#pragma once

#include <functional>

#include "compiler/ir/ir.h"

namespace bnm::passes {

struct Hazards {
  bool fails = false;         // It has a Check.
  bool needs_bounds = false;  // An earlier Check, or an enclosing If or Loop, may be what keeps it in range.
  bool may_spin = false;      // It has a `while`, which an earlier Check may keep from running for ever.

  [[nodiscard]] bool any() const { return fails || needs_bounds || may_spin; }
};

Hazards hazards(const ir::Op& op);
// Whether it may run where its branch is not taken: it has no hazards, and no loop that the branch keeps
// short.
bool may_run_untaken(const ir::Op& op);

// A guard is a Check, or a Loop or If that is there only for its Checks. Later operations rely on it.
bool is_guard(const ir::Op& op);
// Whether it is a guard that may keep positions or sizes in range, as one that only compares reals cannot.
bool guards_bounds(const ir::Op& op);
// Whether it may guard an operation that uses no value that `varies`. A Check that a position which varies
// lies within bounds guards only the reads at that position.
using Varies = std::function<bool(const ir::Value*)>;
bool may_guard_the_rest(const ir::Op& op, const Varies& varies);

}  // namespace bnm::passes
