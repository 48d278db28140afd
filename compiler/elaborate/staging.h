// The primitives that specialise a function into a block of IR and rework it.
#pragma once

#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

void add_staging_primitives(Primitives& table);

}  // namespace bnm::elaborate
