// `separate` and `beforehand`. They write one synapse's term as a sum of products, so that a sum over
// synapses can share work.
#pragma once

#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

void add_separation_primitives(Primitives& table);

}  // namespace bnm::elaborate
