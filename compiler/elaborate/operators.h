// The operators, with their rules for kinds and dimensions. All but `@` broadcast and map over fields.
#pragma once

#include "compiler/elaborate/arrays.h"

namespace bnm::elaborate {

Value apply_binary(Elaborator& e, ast::Operator op, const Operand& left, const Operand& right);
Value apply_unary(Elaborator& e, ast::Operator op, const Operand& operand);

// On scalars. A comparison with NaN is false.
Tensor scalar_binary(Elaborator& e, ast::Operator op, const Tensor& a, const Tensor& b);
Tensor scalar_modulo(Elaborator& e, const Tensor& a, const Tensor& b);
// Floor, Ceil or Round, as an int.
Tensor scalar_to_int(Elaborator& e, ir::Code rounding, const Tensor& x);
Tensor scalar_sqrt(Elaborator& e, const Tensor& x);

// A number that is ready for arithmetic: an int or a real, and not missing.
Tensor arithmetic_operand(Elaborator& e, const Value& value, Kind at_least = Kind::Int);
// `a` and `b` in their common kind and dimension. `verb` has a `{0}` for `a` and a `{1}` for `b`.
std::pair<Tensor, Tensor> in_common(Elaborator& e, const Tensor& a, const Tensor& b, std::string_view verb,
                                    Span a_span = {}, Span b_span = {});
void require_plain(Elaborator& e, const Tensor& x, std::string_view role);
// The type of a * b or a / b, around `data`.
Tensor product_type(const Tensor& a, const Tensor& b, ir::Value* data, bool divides = false);

// first..last, with `last` left out.
struct IntRange {
  ir::Value* first;
  ir::Value* count;
};
IntRange make_range(Elaborator& e, const Value& first, const Value& last);

}  // namespace bnm::elaborate
