#pragma once

#include "compiler/ir/ir.h"

namespace bnm::ir {

// Whether any of the values is computed from `source`. Operations that they do not use do not count.
bool flows_into(const Value* source, std::span<Value* const> values);

enum class Dependence : std::uint8_t {
  None,
  ByRow,  // Row i of the value depends on row i of the source, and on no other.
  Any,
};

// How each of a block's yields depends on one of its parameters. It may answer Any where less is true.
std::vector<Dependence> trace_dependence(const Block& block, const Value* source);

}  // namespace bnm::ir
