// What is known of a scalar operation before it runs.
#pragma once

#include "compiler/ir/ir.h"

namespace bnm::ir {

Scalar result_type(Code code, const Values& operands);

// The bits of the result, given constant operands.
std::int64_t evaluate(Code code, const Values& operands);

// The values that an int result can take.
Range result_range(Code code, const Values& operands);

// The range of Add, Subtract or Multiply, unless it could wrap.
std::optional<Range> exact_range(Code code, Range a, Range b);

// The arithmetic that an overflow test is about.
Code tested_arithmetic(Code test);

}  // namespace bnm::ir
