// A column of a table that is too large to make, such as a variable of an exact posterior. It becomes an
// array where it is used, from the smallest table that has all the columns which that use reads.
#pragma once

#include "compiler/elaborate/arrays.h"

namespace bnm::elaborate {

// For each field of `needs`, a vector of constant strings, the field of that name in `table(strings)`, which
// gives a record of weighted arrays.
Record defer(Elaborator& e, const Value& table, const Record& needs);

bool is_deferred(const Value& value);
Value force(Elaborator& e, const Value& value);

// Applies `use`, which owns what it captures, to the values with the deferred ones made from one table.
// A result that still has that table's weights stays deferred.
Value with_deferred(Elaborator& e, const std::vector<Value>& values, const Kernel& use);

}  // namespace bnm::elaborate
