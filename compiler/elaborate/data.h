#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

inline constexpr std::string_view kDataError = "data";

// The value of a `data` line: its file, the one that `--data` gives, or its expression. Binds its sizes in
// `scope`. A file's values and sizes are inputs, so that another file recompiles nothing.
Value evaluate_data(Elaborator& e, const ast::Statement& statement, Scope& scope);

}  // namespace bnm::elaborate
