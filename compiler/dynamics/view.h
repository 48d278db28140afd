// A group, a connection, an inner circuit, `pre` or `post` as a value, whose fields are its members.
#pragma once

#include "compiler/dynamics/moment.h"

namespace bnm::dynamics {

Value view_of(Moment& moment, Part& part);
Value view_of_one(const Elaborator& e, Part& group, std::function<Value(Member&)> read);

// What a view shows. Nothing for any other value.
std::optional<Selection> selection_of(const Value& value);

elaborate::Subscripts subscripts_of(Elaborator& e, const Selection& some);

// The view, in which a block may now assign the state that these names lead to.
Value make_assignable(Elaborator& e, const Value& view, std::span<const std::string> path);

}  // namespace bnm::dynamics
