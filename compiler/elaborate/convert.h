// Asks a value to be of some type, and finds the type that two values share.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// In each of these, `role` names the value for a message: "an index", "the condition".
const Tensor& as_tensor(Elaborator& e, const Value& value, std::string_view role);
const Tensor& as_number(Elaborator& e, const Value& value, std::string_view role);
const Record& as_record(Elaborator& e, const Value& value, std::string_view role);
ir::Value* as_condition(Elaborator& e, const Value& value, std::string_view role);
// A whole real constant such as 1e6 will do.
ir::Value* as_int(Elaborator& e, const Value& value, std::string_view role);
ir::Value* as_size(Elaborator& e, const Value& value, std::string_view role);
// An int, or an int vector whose length is a constant.
ir::Values as_ints(Elaborator& e, const Value& value, std::string_view role);
std::int64_t as_constant_int(Elaborator& e, const Value& value, std::string_view role);
std::string as_constant_string(Elaborator& e, const Value& value, std::string_view role);

Tensor make_string(Elaborator& e, const std::string& text);
Tensor make_strings(Elaborator& e, const std::vector<std::string>& texts);

// Of a scalar.
ir::Value* is_present(Elaborator& e, const Tensor& scalar);
// Stops the run at a missing cell of a data file.
Tensor without_missing(Elaborator& e, const Tensor& tensor);
// Widens a bool or an int. Keeps the tags.
Tensor to_kind(Elaborator& e, const Tensor& tensor, Kind kind);

bool dimensions_agree(const Tensor& a, const Tensor& b);
// `a` with the dimension that it shares with `b`, which must agree.
Tensor share_dimension(Tensor a, const Tensor& b);

// `value` as the narrowest type that also holds `like`: kind, dimension, and a scalar's shape.
// `what` completes "... must be of one type".
Value widen(Elaborator& e, const Value& value, const Value& like, std::string_view what);
bool same_type(const Value& a, const Value& b);
// Whether both are data, or objects of one form, so that it is for `widen` to join them.
bool same_form(const Value& a, const Value& b);

// Fails at compile time if it can, and otherwise at run time. Gives the size that is better known.
// The message has a `{}` for each of the two.
ir::Value* require_same_size(Elaborator& e, ir::Value* a, ir::Value* b, std::string_view message,
                             std::string_view hint, const std::vector<Label>& labels = {});
bool in_sight(const Elaborator& e, std::span<ir::Value* const> values);

}  // namespace bnm::elaborate
