// `model`: a program whose `~` statements are handed, one by one, to a function written in BNM. Forward
// simulation, the flat view and every inference method are such functions, in the stdlib.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

Value make_model(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                 const Arguments& arguments);

// An instance of a model.
struct ModelInstance {
  const ast::Statement* declaration;
  Scope scope;  // With the parameters bound.
  Record observed;
};
// Null if the value is no model.
const ModelInstance* as_model(const Value& value);

}  // namespace bnm::domains
