// Runs LLVM: a short list of optimisations, then the back end.
#pragma once

#include <string>

#include "compiler/codegen/compile.h"

namespace bnm::codegen {

enum class Form : std::uint8_t { Llvm, Assembly };

// Makes the processor family known to LLVM.
void start_llvm();

std::string translate(const ir::Module& module, const Target& target, Form form);

// Compiles the parts of the module side by side, on all cores if `threads` is 0.
std::vector<std::string> translate_to_objects(const ir::Module& module, const Target& target, int threads);

}  // namespace bnm::codegen
