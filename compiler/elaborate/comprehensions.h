// Arrays that are given by their elements.
#pragma once

#include "compiler/elaborate/indexing.h"

namespace bnm::elaborate {

// What a binder runs through. `at` owns what it captures.
struct Sequence {
  ir::Value* count;
  Element at;
  // Constant strings and lists that were written out, so that each element is known at compile time.
  bool is_unrolled = false;
  Value values{};  // None for a range that is written out.
};
Sequence evaluate_sequence(Elaborator& e, const ast::Binder& binder, const Scope& scope);

Value evaluate_comprehension(Elaborator& e, const ast::Comprehension& comprehension, const Scope& scope);

// `name[i in r, ...] = element(scope)`, where the element may read earlier ones if `uses_itself`.
using ElementRule = std::function<Value(const Scope&)>;
Value define_by_elements(Elaborator& e, const std::string& name, std::span<const ast::Binder> binders,
                         const Scope& scope, const ElementRule& element, bool uses_itself);

// As `select`, but an array that is still being defined gives only its earlier elements.
Value select_defined(Elaborator& e, const Value& array, const Subscripts& subscripts);

}  // namespace bnm::elaborate
