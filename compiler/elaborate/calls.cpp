#include "compiler/elaborate/calls.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/elaborate/arrays.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/externs.h"
#include "compiler/elaborate/globals.h"
#include "compiler/elaborate/lists.h"
#include "compiler/elaborate/statements.h"
#include "compiler/support/hash.h"
#include "compiler/support/limits.h"

namespace bnm::elaborate {
namespace {

class Function : public Object {
 public:
  Function(const Elaborator& e, std::string name) : Object(e), name_(std::move(name)) {}
  [[nodiscard]] std::string kind() const override { return "function"; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] bool is_callable() const override { return true; }

 private:
  std::string name_;
};

class NativeFunction : public Function {
 public:
  NativeFunction(const Elaborator& e, std::string name, Native body)
      : Function(e, std::move(name)), body_(std::move(body)) {}
  Value call(Elaborator& e, const Arguments& arguments) const override { return body_(e, arguments); }

 private:
  Native body_;
};

std::uint64_t signature_of(const Value& value, std::uint64_t hash) {
  if (const Tensor* tensor = value.tensor()) {
    hash = mix(mix(hash, static_cast<std::uint64_t>(tensor->kind)), tensor->rank());
    for (const Record& tags : tensor->tags) hash = signature_of(tags, hash);
    return hash;
  }
  hash = mix(hash_text(hash, kind_of(value)), shape_of(value).size());
  const Object* object = value.object();
  if (object != nullptr) hash = hash_text(hash, object->name());
  if (const Value* element = list_example(value)) hash = signature_of(*element, hash);
  if (const Record* record = object != nullptr ? object->parts() : value.record()) {
    for (const Field& field : record->fields) hash = signature_of(field.value, hash_text(hash, field.name));
  }
  return mix(hash, 1);
}

// A hash of the types of its arguments.
std::uint64_t signature_of(const CallChain& call) {
  std::uint64_t hash = call.derivatives;
  for (const Value& argument : call.arguments) hash = signature_of(argument, hash);
  return hash;
}

class Closure : public Function {
 public:
  Closure(const Elaborator& e, const ast::Function& function, Scope scope)
      : Function(e, function.name), syntax(function), scope_(std::move(scope)) {}

  Value call(Elaborator& e, const Arguments& arguments) const override {
    if (scope_.members == nullptr) {
      if (std::optional<Value> result = dispatch(e, syntax.name, arguments)) return *result;
    }
    const Matched matched = match_arguments(e, syntax.name, syntax.parameters, arguments);
    const Specialising specialising(e, *scope_.file, syntax.name);
    std::vector<Operand> scalars;
    for (std::size_t k = 0; k < matched.size(); ++k) {
      if (takes_scalar(matched, k)) scalars.push_back({matched[k]->value, 0, matched[k]->span});
    }
    if (scalars.empty()) return specialise(e, matched);
    return elementwise(e, scalars, [&](const std::vector<Value>& elements) {
      Matched each = matched;
      auto element = elements.begin();
      for (std::size_t k = 0; k < each.size(); ++k) {
        if (takes_scalar(matched, k)) each[k]->value = *element++;
      }
      return specialise(e, each);
    });
  }

  const ast::Function& syntax;

 private:
  [[nodiscard]] bool takes_scalar(const Matched& matched, std::size_t k) const {
    const std::optional<ast::Type>& type = syntax.parameters[k].type;
    return matched[k] && type && is_scalar_type(*type) && matched[k]->value.object() == nullptr;
  }

  Value specialise(Elaborator& e, const Matched& matched) const {
    Scope scope = scope_.behind(Scope::Barrier::Function);
    if (scope.members != nullptr && !scope.member_scope) scope.member_scope = std::make_shared<Scope>(scope_);
    if (!syntax.name.empty()) scope.calls = extend_chain(e, matched);
    scope = bind_parameters(e, syntax.parameters, matched, scope, Fit::Exact);
    return syntax.body ? run_function_body(e, *syntax.body, scope) : call_extern(e, syntax, scope);
  }

  // A function may reach itself only with arguments of other types, as from a matrix to its rows.
  std::shared_ptr<const CallChain> extend_chain(Elaborator& e, const Matched& matched) const {
    CallChain call{&syntax, {}, e.context.derivatives, scope_.calls};
    call.arguments.reserve(matched.size());
    for (const std::optional<Argument>& argument : matched)
      call.arguments.push_back(argument ? argument->value : Value{});
    for (const CallChain* link = scope_.calls.get(); link != nullptr; link = link->caller.get()) {
      if (link->function == &syntax && signature_of(*link) == signature_of(call)) {
        e.fail("recursion", fmt::format("`{}` calls itself, and BNM has no recursion", syntax.name),
               "use `for` or `while` with a `mut` variable");
      }
    }
    return std::make_shared<CallChain>(std::move(call));
  }

  Scope scope_;
};

}  // namespace

Specialising::Specialising(Elaborator& e, const File& file, std::string_view name)
    : depth_(e.call_depth, e.call_depth + 1), library_call_(e.context.library_call) {
  if (file.source.is_stdlib && e.context.in_user_code && !name.empty()) e.context.library_call = name;
  if (e.call_depth > limits::kCallDepth) {
    e.fail("recursion", fmt::format("calls nest more than {} deep here", limits::kCallDepth),
           "BNM has no recursion; use `for` or `while` with a `mut` variable");
  }
}

Value make_function(const Elaborator& e, std::string name, Native body) {
  return std::make_shared<NativeFunction>(e, std::move(name), std::move(body));
}

Value make_closure(const Elaborator& e, const ast::Function& function, Scope scope) {
  return std::make_shared<Closure>(e, function, std::move(scope));
}

std::optional<Value> find_member_function(const Elaborator& e, const Scope& scope, std::string_view name) {
  if (scope.members == nullptr) return std::nullopt;
  for (const ast::Statement& member : *scope.members) {
    const auto* function = member.as<ast::Function>();
    if (function == nullptr || member.name != name) continue;
    Scope seen = scope.member_scope ? *scope.member_scope : scope;
    seen.calls = scope.calls;
    return make_closure(e, *function, std::move(seen));
  }
  return std::nullopt;
}

const ast::Function* syntax_of(const Value& function) {
  const auto* closure = dynamic_cast<const Closure*>(function.object());
  return closure != nullptr ? &closure->syntax : nullptr;
}

bool is_callable(const Value& value) { return value.object() != nullptr && value.object()->is_callable(); }

Value call(Elaborator& e, const Value& function, const Arguments& arguments) {
  if (!is_callable(function)) {
    e.fail("type-mismatch", fmt::format("{} cannot be called", describe(function)),
           "to index, write `a[i]`; to multiply, write `a * (b)`");
  }
  return function.object()->call(e, arguments);
}

Value call_with(Elaborator& e, const Value& function, const std::vector<Value>& values) {
  Arguments arguments;
  for (const Value& value : values) arguments.push_back({value});
  return call(e, function, arguments);
}

Value call_standard(Elaborator& e, const std::string& name, const std::vector<Value>& values) {
  const std::optional<Value> function = find_standard(e, name);
  if (!function)
    e.fail("unknown-name", fmt::format("the standard library has no `{}`", name), "check BNM_STDLIB");
  return call_with(e, *function, values);
}

std::string kind_of(const Value& value) {
  if (const Tensor* tensor = value.tensor()) return describe_unit({.kind = tensor->kind});
  if (value.record() != nullptr) return "record";
  return value.object() != nullptr ? value.object()->kind() : "none";
}

std::vector<std::string> names_of(const Value& value) {
  if (const Record* record = value.record()) return record->names();
  return value.object() != nullptr ? value.object()->field_names() : std::vector<std::string>{};
}

Value field_of(Elaborator& e, const Value& value, const std::string& name) {
  if (const Value* field = value.record() != nullptr ? value.record()->find(name) : nullptr) return *field;
  std::vector<std::string> names = names_of(value);
  if (std::ranges::find(names, name) == names.end()) {
    std::erase_if(names, [](const std::string& each) { return each.starts_with('_'); });
    e.fail("unknown-field", fmt::format("{} has no field `{}`", describe(value), name),
           suggest(name, names,
                   names.empty()
                       ? fmt::format("to call a function, write `{}(x)`", name == "T" ? "transpose" : name)
                       : "its fields are " + quoted_list(names)));
  }
  return value.object()->field(e, name);
}

std::optional<Value> method_of(Elaborator& e, const Value& value, const std::string& name) {
  if (const Object* object = value.object()) return object->method(e, name);
  const Value* field = value.record() != nullptr ? value.record()->find(name) : nullptr;
  return field != nullptr && is_callable(*field) ? std::optional(*field) : std::nullopt;
}

Value call_member(Elaborator& e, const Value& value, const std::string& name, const Arguments& arguments) {
  const std::optional<Value> method = method_of(e, value, name);
  return call(e, method ? *method : field_of(e, value, name), arguments);
}

std::optional<Value> dispatch(Elaborator& e, const std::string& name, const Arguments& arguments) {
  if (arguments.empty() || !arguments[0].name.empty()) return std::nullopt;
  const std::optional<Value> method = method_of(e, arguments[0].value, name);
  if (!method) return std::nullopt;
  return call(e, *method, {arguments.begin() + 1, arguments.end()});
}

Matched match_arguments(Elaborator& e, std::string_view callee, const std::vector<Formal>& formals,
                        const Arguments& arguments) {
  const auto refuse = [&](const std::string& fault, const std::string& misspelt) {
    std::vector<std::string> names;
    for (const Formal& formal : formals) names.emplace_back(formal.name);
    e.fail("arguments",
           fmt::format("{} {}", callee.empty() ? "this function" : fmt::format("`{}`", callee), fault),
           suggest(misspelt, misspelt.empty() ? std::vector<std::string>{} : names,
                   fmt::format("its parameters are ({})", fmt::join(names, ", "))));
  };
  Matched matched(formals.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const std::string& name = arguments[k].name;
    const std::size_t slot =
        name.empty() ? k : std::ranges::find(formals, name, &Formal::name) - formals.begin();
    if (slot >= formals.size()) {
      refuse(name.empty() ? fmt::format("takes {} argument{}, but is given {}", formals.size(),
                                        formals.size() == 1 ? "" : "s", arguments.size())
                          : fmt::format("has no parameter `{}`", name),
             name);
    }
    if (matched[slot]) refuse(fmt::format("is given `{}` twice", name), "");
    matched[slot] = arguments[k];
  }
  for (std::size_t k = 0; k < formals.size(); ++k) {
    if (formals[k].is_required && !matched[k])
      refuse(fmt::format("needs a value for `{}`", formals[k].name), "");
  }
  return matched;
}

Matched match_arguments(Elaborator& e, std::string_view callee, const std::vector<ast::Parameter>& parameters,
                        const Arguments& arguments) {
  std::vector<Formal> formals;
  formals.reserve(parameters.size());
  for (const ast::Parameter& parameter : parameters) formals.push_back({parameter.name, !parameter.fallback});
  return match_arguments(e, callee, formals, arguments);
}

Scope bind_parameters(Elaborator& e, const std::vector<ast::Parameter>& parameters, const Matched& matched,
                      const Scope& scope, Fit fit) {
  // A type may name a later parameter as a size.
  Scope inner = scope;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (matched[k]) inner = inner.with(parameters[k].name, matched[k]->value);
  }
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const ast::Parameter& parameter = parameters[k];
    if (matched[k] && !parameter.type) continue;
    Value value = matched[k] ? matched[k]->value : evaluate(e, *parameter.fallback, inner);
    if (parameter.type) {
      const Elaborator::At at(
          e, matched[k] && matched[k]->span.source != nullptr ? matched[k]->span : parameter.span);
      value = annotate(e, value, *parameter.type, inner, parameter.name, matched[k] ? fit : Fit::Spread);
    }
    inner = inner.with(parameter.name, std::move(value));
  }
  return inner;
}

}  // namespace bnm::elaborate
