// `unnest` and `renest`, which let a library function loop over the fields of a record of any depth.
#pragma once

#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

void add_nesting_primitives(Primitives& table);

}  // namespace bnm::elaborate
