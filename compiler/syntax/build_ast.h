#pragma once

#include "BnmParser.h"
#include "compiler/syntax/ast.h"

namespace bnm::syntax {

ast::Statements build_ast(grammar::BnmParser::FileContext& file, const Source& source);

}  // namespace bnm::syntax
