// Translates lowered IR into LLVM's.
#pragma once

#include "compiler/codegen/compile.h"

namespace llvm {
class Module;
}

namespace bnm::codegen {

inline constexpr const char* kEntrySymbol = "bnm_main";

void emit(const ir::Module& module, const Target& target, llvm::Module& into);

}  // namespace bnm::codegen
