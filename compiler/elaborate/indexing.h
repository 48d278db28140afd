// Reading and replacing parts of arrays: positions, slices, arrays of positions and masks.
#pragma once

#include "compiler/elaborate/arrays.h"

namespace bnm::elaborate {

// One evaluated subscript. A slice's bounds are `none` where they are left out.
struct Subscript {
  Span span;
  bool is_slice = false;
  Value first;
  Value last;
};
using Subscripts = std::vector<Subscript>;

Value select(Elaborator& e, const Value& array, const Subscripts& subscripts);
// `array` with the selected part set to `part`, which is broadcast to fit.
Value replace(Elaborator& e, const Value& array, const Subscripts& subscripts, const Value& part);

}  // namespace bnm::elaborate
