// A field of a table that is too large to make, such as a variable of an exact posterior. It becomes an
// array where it is used, from the smallest table that has all the columns which that use reads.
#pragma once

#include "compiler/elaborate/indexing.h"

namespace bnm::elaborate {

// For each field of `needs`, the field of that name in `table(columns, is_marginal)`, which gives a record of
// weighted arrays. A need is {columns, by_element}: an array of ints, and whether each element of a row of
// the field reads only the column in its place.
Record defer(Elaborator& e, const Value& table, const Record& needs);

bool is_deferred(const Value& value);
Value force(Elaborator& e, const Value& value);

// How the elements of a row are used. A marginal one treats each apart, as `mean(x, axis = 0)` does.
enum class Use : std::uint8_t { Joint, Elementwise, Marginal };
Use use_by_function(std::string_view name);

// Applies `apply`, which owns what it captures, to the values with the deferred ones made from one table.
// A result that still has that table's weights stays deferred.
Value with_deferred(Elaborator& e, const std::vector<Value>& values, const Kernel& apply,
                    Use use = Use::Joint);

// Likewise for `values[0][subscripts]`, which needs only the columns that it picks.
Value with_deferred_subscripts(Elaborator& e, const std::vector<Value>& values, const Subscripts& subscripts,
                               const Kernel& apply);

}  // namespace bnm::elaborate
