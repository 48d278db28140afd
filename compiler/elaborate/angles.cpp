#include "compiler/elaborate/angles.h"

#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"

namespace bnm::elaborate {

const Tensor* period_of(const Elaborator& e, const Tensor& value) {
  return value.period && in_sight(e, {&value.period->data, 1}) ? value.period.get() : nullptr;
}

Tensor with_period(Elaborator& e, Tensor value, const Value& period) {
  value.period = nullptr;
  if (period.is_none()) return value;
  const Tensor turn = arithmetic_operand(e, period, Kind::Real);
  if (turn.rank() > 0) e.fail("shape-mismatch", "a period must be one number", "an array lies on one circle");
  Tensor one = as_number(e, value, "an angle").with(turn.data);
  one.kind = Kind::Real;
  in_common(e, turn, one, "put {1} on a circle whose period is {0}");
  value.period = std::make_shared<const Tensor>(turn.with(turn.data));
  return value;
}

std::shared_ptr<const Tensor> shared_period(const Tensor& a, const Tensor& b) {
  if (a.fits_any_dimension && !a.period) return b.period;
  return same_period(a, b) || (b.fits_any_dimension && !b.period) ? a.period : nullptr;
}

bool same_period(const Tensor& a, const Tensor& b) {
  return a.period && b.period ? a.period->data == b.period->data : a.period == b.period;
}

}  // namespace bnm::elaborate
