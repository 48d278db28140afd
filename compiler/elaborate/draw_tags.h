// The tags that make an array's rows the draws of a posterior: `weight` and `chain`.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::elaborate {

// Each row of `result` was computed from that row of `source`, so it is the same draw. A part of `result`
// that has tags of its own, such as an array of posteriors, stays as it is.
Value with_draw_tags(const Value& result, const Value& source);

// For `result`, whose first axis is the second of `rows`. They are kept if `rows` lists variables of one fit.
Value with_shared_draw_tags(const Value& result, const Tensor& rows);

// For rows picked by `positions`. If those are draws themselves, their tags replace the array's.
Value with_draw_tags_in_place(const Value& result, const Tensor& positions);

// A loop over positions has the tags that indexing by those positions would give. Each read of one row is
// noted, and a loop that has just been made looks at those noted since `first_read`.
void note_row_read(Elaborator& e, const Value& array, ir::Value* position, const Value& row);
Value with_tags_of_rows_read(Elaborator& e, const Value& result, ir::Value* count, std::size_t first_read);
// For `out[i] = part`, where the part was computed from row i of some draws. `place` gives i from the start.
Tensor with_tags_of_row_put(Elaborator& e, Tensor out, const ir::Value* position, const Tensor& part,
                            const std::function<ir::Value*()>& place);

// `own`, with `length` zeros for each tag of draws that only `like` has: no such row is a draw yet.
Record with_blank_draw_tags(Elaborator& e, Record own, const Record& like, ir::Value* length);

}  // namespace bnm::elaborate
