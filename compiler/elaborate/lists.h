// Arrays and run-time choices of things that are specialised away.
#pragma once

#include "compiler/elaborate/control.h"

namespace bnm::elaborate {

// A list whose elements are made where they are used. The example only says what they are like.
Value make_list(Elaborator& e, ir::Value* count, Element element, const Value& example);
Value make_list(Elaborator& e, std::vector<Value> elements);

// What the elements of a list are like; null for anything else.
const Value* list_example(const Value& value);

// Whether this is a list made from its elements one by one, which may then differ in any way.
bool is_written_out(const Value& value);

// elements[position], by branching.
Value choose_among(Elaborator& e, const std::shared_ptr<const std::vector<Value>>& elements,
                   ir::Value* position);

// One of two functions, declarations or records of them. Each use branches and makes the arm again, by
// calling `arm` with true or false. The examples only say what the arms are like.
Value defer_choice(Elaborator& e, ir::Value* condition, const Element& arm, const Value& first_example,
                   const Value& second_example);

}  // namespace bnm::elaborate
