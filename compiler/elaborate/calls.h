// Functions, their arguments, and the fields and members of values.
#pragma once

#include "compiler/elaborate/annotations.h"

namespace bnm::elaborate {

using Native = std::function<Value(Elaborator&, const Arguments&)>;
Value make_function(const Elaborator& e, std::string name, Native body);
Value make_closure(const Elaborator& e, const ast::Function& function, Scope scope);
// The function of this name among the members of the declaration that `scope` is in.
std::optional<Value> find_member_function(const Elaborator& e, const Scope& scope, std::string_view name);
// Null unless it is written in BNM.
const ast::Function* syntax_of(const Value& function);

bool is_callable(const Value& value);
Value call(Elaborator& e, const Value& function, const Arguments& arguments);
Value call_with(Elaborator& e, const Value& function, const std::vector<Value>& values);
Value call_standard(Elaborator& e, const std::string& name, const std::vector<Value>& values);

std::string kind_of(const Value& value);
std::vector<std::string> names_of(const Value& value);
Value field_of(Elaborator& e, const Value& value, const std::string& name);
std::optional<Value> method_of(Elaborator& e, const Value& value, const std::string& name);
Value call_member(Elaborator& e, const Value& value, const std::string& name, const Arguments& arguments);
// The result of `name(a, ...)` if `a` has a member of that name.
std::optional<Value> dispatch(Elaborator& e, const std::string& name, const Arguments& arguments);

// For each parameter, its argument if one is given.
using Matched = std::vector<std::optional<Argument>>;
struct Formal {
  std::string_view name;
  bool is_required;
};
Matched match_arguments(Elaborator& e, std::string_view callee, const std::vector<Formal>& formals,
                        const Arguments& arguments);
Matched match_arguments(Elaborator& e, std::string_view callee, const std::vector<ast::Parameter>& parameters,
                        const Arguments& arguments);
// `scope` with each parameter bound to its argument or default, and the sizes that their types bind.
Scope bind_parameters(Elaborator& e, const std::vector<ast::Parameter>& parameters, const Matched& matched,
                      const Scope& scope, Fit fit);

// Counts one level of specialisation while it lives, and notes when the stdlib is entered.
class Specialising {
 public:
  Specialising(Elaborator& e, const File& file, std::string_view name);

 private:
  Saved<int> depth_;
  Saved<std::string_view> library_call_;
};

}  // namespace bnm::elaborate
