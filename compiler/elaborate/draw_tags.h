// The tags that make an array's rows the draws of a posterior: `weight` and `chain`.
#pragma once

#include "compiler/elaborate/value.h"

namespace bnm::elaborate {

// Each row of `result` was computed from that row of `source`, so it is the same draw. A part of `result`
// that has tags of its own, such as an array of posteriors, stays as it is.
Value with_draw_tags(const Value& result, const Value& source);

// For `result`, whose first axis is the second of `rows`. They are kept if `rows` lists variables of one fit.
Value with_shared_draw_tags(const Value& result, const Tensor& rows);

}  // namespace bnm::elaborate
