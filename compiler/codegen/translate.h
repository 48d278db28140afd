// Runs LLVM: a short list of optimisations, then the back end.
#pragma once

#include <string>

#include "compiler/codegen/compile.h"

namespace bnm::codegen {

enum class Form : std::uint8_t { Llvm, Assembly, Object };

// Makes the processor family known to LLVM.
void start_llvm();

std::string translate(const ir::Module& module, const Target& target, Form form);

}  // namespace bnm::codegen
