// The primitive `local_terms`, which finds the factor graph of a log density.
#pragma once

#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

void add_local_terms_primitive(Primitives& table);

}  // namespace bnm::elaborate
