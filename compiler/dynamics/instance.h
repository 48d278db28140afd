// A neuron, a synapse or a circuit with its arguments, before it is simulated.
#pragma once

#include "compiler/dynamics/part.h"

namespace bnm::dynamics {

Value make_instance(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                    const elaborate::Arguments& arguments);

// Nothing unless the value is an instance.
std::optional<Origin> origin_of(const Value& instance);
// Nothing unless the expression calls a top-level neuron, synapse or circuit by its name. Its arguments can
// then be evaluated one by one, so that some may change with time.
std::optional<Origin> declaration_called(Elaborator& e, const ast::Expr& expr, Part& circuit);
// The synapse that this one follows when it stands first after `using`, unless the braces act on `post`, or
// the target lacks what it would change.
std::optional<Origin> base_of(Elaborator& e, const Origin& synapse, const ast::Statements& braces,
                              Part& target);

Value argument_of(const Value& instance, const std::string& name);
// Null where the call leaves it to the default.
const ast::Expr* written_argument(Elaborator& e, const ast::Statement& declaration, const ast::Call& call,
                                  const ast::Parameter& parameter);

// Whether a call of the member's name means the member, and not an outer function.
bool may_be_function(Elaborator& e, const Member& member, const Scope& scope);

}  // namespace bnm::dynamics
