// What a name stands for. A top-level definition is evaluated once, when first needed, outside every loop but
// a sweep that rebinds a param which it reads.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

Value look_up(Elaborator& e, const std::string& name, const Scope& scope);
// Skips what cannot be called, so that a variable `mean` does not hide the function.
Value look_up_function(Elaborator& e, const std::string& name, const Scope& scope,
                       const Arguments& arguments);
// The `fn` that a call of this name would reach, found without evaluating anything; null if there is none.
const ast::Function* declared_function(Elaborator& e, const std::string& name, const Scope& scope);
// A primitive, or a name of the stdlib.
std::optional<Value> find_standard(Elaborator& e, const std::string& name);

Value global_value(Elaborator& e, const Global& global, const std::string& name);
bool is_in_progress(const Elaborator& e, const Global& global);

// The function that makes instances of a declaration.
Value make_constructor(const Elaborator& e, const ast::Statement& declaration, const Scope& scope);

// If the binder names a param, makes `value` that param's in a new frame. Gives the value in the param's
// type.
Value rebind_param(Elaborator& e, const ast::Binder& binder, const Scope& scope, const Value& value);

}  // namespace bnm::elaborate
