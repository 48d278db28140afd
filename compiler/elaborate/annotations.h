// Holds values to the types that a program writes.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// The element type that an annotation names.
struct ElementType {
  Kind kind = Kind::Real;
  std::shared_ptr<const Unit> unit;  // Null for `real`, which takes any dimension.
};
ElementType element_type(const ast::Type& type);

// Whether it is `real`, `int`, a unit or the like, with no sizes.
bool is_scalar_type(const ast::Type& type);
bool is_list_type(const ast::Type& type);

enum class Fit : std::uint8_t {
  Exact,    // The value has the type's axes.
  Spread,   // Or fewer, and is broadcast, as in `u: mV[100] = 0`; a type without sizes takes any array.
  Leading,  // Or more, which lead.
};

// Checks `value`, widens it and gives it the type's unit. Binds the sizes that `scope` does not know.
// `name` is for messages.
Value annotate(Elaborator& e, const Value& value, const ast::Type& type, Scope& scope, std::string_view name,
               Fit fit);

// The sizes that a type gives, if all are bound.
std::optional<ir::Values> declared_shape(Elaborator& e, const ast::Type& type, const Scope& scope);

}  // namespace bnm::elaborate
