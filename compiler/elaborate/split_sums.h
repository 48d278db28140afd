#pragma once

#include <optional>

#include "compiler/ir/builder.h"

namespace bnm::elaborate {

// Terms of one form, one for each combination of turns.
struct Family {
  ir::Values counts;
  ir::Block* term = nullptr;  // A Function from (each turn, z, x) to a real. It reads a few elements of z.
};

// Each yield of a scalarised Function block of (z, x), as a sum of terms, less those that do not read z.
// There is nothing for a yield if one of its terms could read any number of elements.
std::vector<std::optional<std::vector<Family>>> split_sums(ir::Builder& builder, const ir::Block& function);

}  // namespace bnm::elaborate
