// The functions that the compiler knows. docs/primitives.md describes each.
#pragma once

#include "compiler/elaborate/calls.h"

namespace bnm::elaborate {

std::optional<Value> find_primitive(Elaborator& e, const std::string& name);
std::vector<std::string> primitive_names();

// `seeded`, `detach` and `delayed`, which change how their argument is evaluated.
std::optional<Value> evaluate_special_form(Elaborator& e, const std::string& name, const ast::Call& call,
                                           const Scope& scope);

// A call of a primitive: `named` has one entry for each parameter, `none` where it is left out.
struct PrimitiveCall {
  Elaborator& e;
  std::string_view name;
  Arguments named;
  Arguments rest;

  const Value& operator[](std::size_t k) const { return named[k].value; }
  [[nodiscard]] std::string role(std::size_t k) const {
    return fmt::format("`{}` of `{}`", named[k].name, name);
  }
};

struct Primitive {
  // "x, axes?": a name with `?` may be left out, and `...` takes the other unnamed arguments.
  std::string_view parameters;
  std::function<Value(const PrimitiveCall&)> run;
};
using Primitives = std::map<std::string, Primitive, std::less<>>;

void add_maths_primitives(Primitives& table);
// Applies `change` to the first argument, or to each of its fields.
Primitive on_arrays(std::string_view parameters,
                    const std::function<Value(const PrimitiveCall&, Tensor)>& change);

void add_tag_primitives(Primitives& table);
void add_array_primitives(Primitives& table);
void add_structure_primitives(Primitives& table);
void add_derivative_primitives(Primitives& table);

}  // namespace bnm::elaborate
