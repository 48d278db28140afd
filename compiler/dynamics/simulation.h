// Lowers a circuit to one loop over time. `plan` is what stdlib/stepping.bnm makes of the arguments of
// `simulate`.
#pragma once

#include "compiler/dynamics/part.h"

namespace bnm::dynamics {

Value simulate(Elaborator& e, const Value& instance, const Record& plan);
// {start, drift}
Value vector_field(Elaborator& e, const Value& instance, const Record& plan);
// A member that is read from an instance, outside any run.
Value constant_member(Elaborator& e, const Value& instance, const std::string& name);

}  // namespace bnm::dynamics
