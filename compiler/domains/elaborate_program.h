#pragma once

#include "compiler/elaborate/library.h"
#include "compiler/elaborate/program.h"

namespace bnm::domains {

// Checks the file and emits the chosen experiments, in order, as the program's main block.
// Throws a CompileError at the first mistake, unless there is a list of `mistakes` to add it to. The program
// must not be used if any are added.
void elaborate_program(elaborate::Library& library, const elaborate::File& file,
                       const elaborate::Settings& settings, elaborate::Program& program,
                       std::vector<Diagnostic>* mistakes = nullptr);

}  // namespace bnm::domains
