#pragma once

#include "compiler/elaborate/elaborator.h"
#include "runtime/io/data.h"

namespace bnm::elaborate {

inline constexpr std::string_view kDataError = "data";

// The value of a `data` line: its file, the one that `--data` gives, or its expression. Binds its sizes in
// `scope`. A file's values and sizes are inputs, so that another file recompiles nothing.
Value evaluate_data(Elaborator& e, const ast::Statement& statement, Scope& scope);

// The field as an input: in SI units, with its strings numbered and its missing cells marked.
InputData encode(Program& program, io::Field field, const Unit* unit, std::int64_t origin);

}  // namespace bnm::elaborate
