// Every function that compiled code can reach.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/ir.h"

namespace bnm::codegen {

struct Symbol {
  std::string name;
  const void* address;
};

// Of a function of runtime/abi.h, or the matrix product.
std::string_view runtime_symbol(const void* address);
// Of libm's function for an operation if `width` is 1, and otherwise of SLEEF's for 2, 4 or 8 doubles.
std::string maths_symbol(ir::Code code, int width);
std::string extern_symbol(std::string_view name);

std::vector<Symbol> symbols_for(std::span<const std::string> externs);

}  // namespace bnm::codegen
