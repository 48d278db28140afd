// The equations as BNM sees them: a nested record of the states that they move, and a function of it.
#pragma once

#include "compiler/dynamics/drift.h"

namespace bnm::dynamics {

Value nested_variables(const Drift& drift, const Record& states);
// f(x, t), with the other states and the tick as they are here.
Value drift_function(const Drift& drift, const Record& states, const Clock& clock);

// The states after method(f, x, t, dt). The noise is a constant term of f, so each stage sees its share of
// it.
Record step_by_method(const Drift& drift, const Value& method, const Record& states, const Clock& clock,
                      const ir::Values& noise);

}  // namespace bnm::dynamics
