// Gives an array from any format the element type and rank that the program asks for.
#pragma once

#include <string>

#include "runtime/io/data.h"
#include "runtime/io/raw_array.h"

namespace bnm::io {

// No value is rounded, dropped or made up: one that does not fit is a DataError naming its row and column.
Field convert(RawArray raw, std::string label, const FieldRequest& request);

}  // namespace bnm::io
