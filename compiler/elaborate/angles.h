// Values that know the circle which they lie on.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// Null unless the value is an angle whose period can be used here.
const Tensor* period_of(const Elaborator& e, const Tensor& value);
// With `none` for a period, the value is no longer an angle.
Tensor with_period(Elaborator& e, Tensor value, const Value& period);
// The period of a value that may be either of two. A zero or an undefined result lies on any circle.
std::shared_ptr<const Tensor> shared_period(const Tensor& a, const Tensor& b);
bool same_period(const Tensor& a, const Tensor& b);

}  // namespace bnm::elaborate
