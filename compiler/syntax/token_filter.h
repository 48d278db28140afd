// Settles what the lexer cannot, so that the grammar has no ambiguity.
#pragma once

#include <memory>
#include <vector>

#include "Token.h"
#include "compiler/support/source.h"

namespace bnm::syntax {

using Tokens = std::vector<std::unique_ptr<antlr4::Token>>;

// Drops newlines that do not end a statement, and marks contextual keywords, record braces and open ranges.
// Refuses unbalanced brackets, and nesting deep enough to overflow the parser's stack.
Tokens filter_tokens(Tokens tokens, const Source& source);

Span span_of(const antlr4::Token& token, const Source& source);

}  // namespace bnm::syntax
