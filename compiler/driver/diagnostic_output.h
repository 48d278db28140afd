// Diagnostics for a person at a terminal, and for an editor.
#pragma once

#include "compiler/support/diagnostic.h"

namespace bnm::driver {

// Whether standard error is a terminal that takes escape codes.
bool is_at_terminal();

// Prints it on standard error: in colour at a terminal, unless NO_COLOR is set.
void tell(const Diagnostic& diagnostic);

// What `bnmc check --json` prints.
std::string diagnostics_to_json(std::span<const Diagnostic> diagnostics);

}  // namespace bnm::driver
