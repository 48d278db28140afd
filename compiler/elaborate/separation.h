// `separate` writes one synapse's term as a sum of products, and `beforehand` computes what is steady only
// once. synapses can share work.
#pragma once

#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {

void add_separation_primitives(Primitives& table);

}  // namespace bnm::elaborate
