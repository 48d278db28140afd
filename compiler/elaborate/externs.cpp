#include "compiler/elaborate/externs.h"

#include <fmt/ranges.h>

#include "compiler/elaborate/annotations.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"
#include "runtime/numerics/externs.h"

namespace bnm::elaborate {
namespace {

std::string without_spaces(std::string_view text) {
  std::string squeezed(text);
  std::erase(squeezed, ' ');
  return squeezed;
}

// Memory is safe only if the declaration is the runtime's own, letter for letter.
const runtime::Extern& find_as_declared(Elaborator& e, const ast::Function& function,
                                        const ast::Type& result) {
  const runtime::Extern* found = runtime::find_extern(function.name);
  const Elaborator::At at(e, result.span);
  if (found == nullptr || (found->trusts_arguments && !result.span.source->is_stdlib)) {
    e.fail("unknown-extern", fmt::format("the runtime has no function `{}`", function.name),
           "`extern` reaches only the runtime's own numerical routines");
  }
  std::vector<std::string> types;
  for (const ast::Parameter& parameter : function.parameters) {
    types.push_back(parameter.type ? parameter.type->span.text() : "?");
  }
  if (without_spaces(fmt::format("({})->{}", fmt::join(types, ","), result.span.text())) !=
      without_spaces(found->signature)) {
    e.fail("type-mismatch",
           fmt::format("`{}` is declared with other types than the runtime's", function.name),
           fmt::format("it is {}", found->signature));
  }
  return *found;
}

}  // namespace

Value call_extern(Elaborator& e, const ast::Function& function, const Scope& scope) {
  const ast::Type& result = function.result.value();
  const runtime::Extern& found = find_as_declared(e, function, result);
  ir::Values arguments;
  for (const ast::Parameter& parameter : function.parameters) {
    const std::string role = fmt::format("each argument of `{}`", function.name);
    const Tensor argument = without_missing(e, as_number(e, *scope.find(parameter.name).value().value, role));
    require_plain(e, argument, role);
    arguments.push_back(argument.data);
  }
  const ir::Values shape = declared_shape(e, result, scope).value();
  const Saved site(e.ir.site);
  if (e.context.derivatives > 0) {
    e.ir.site =
        e.add_site({e.diagnostic("no-derivative", fmt::format("`{}` has no derivative", function.name),
                                 "give it one with `with_derivative`, or put it inside `detach`")});
  }
  return plain(
      e.ir.call(function.name, arguments, storage_of(element_type(result).kind), shape, found.is_in_place));
}

}  // namespace bnm::elaborate
