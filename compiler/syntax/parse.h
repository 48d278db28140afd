#pragma once

#include "compiler/syntax/ast.h"

namespace bnm {

// The tree refers to `source`, which must outlive it. Throws a CompileError at the first mistake.
ast::Statements parse(const Source& source);

}  // namespace bnm
