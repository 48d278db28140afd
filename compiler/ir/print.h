#pragma once

#include <string>

#include "compiler/ir/ir.h"

namespace bnm::ir {

// All that decides the machine code, and nothing else: values are numbered in order of appearance.
std::string print(const Module& module);

}  // namespace bnm::ir
