// Decodes the variables that matio has read.
#pragma once

#include <matio.h>

#include <span>

#include "runtime/io/raw_array.h"

namespace bnm::io {

Shape mat_shape(const matvar_t& variable);

// A numeric, logical, char, sparse or cell variable. A DataError's message continues the variable's name.
RawArray read_mat_array(const matvar_t* variable);

// The elements of a cell or struct array of shape `outer`, given column-major, as one array.
RawArray stack_mat_arrays(std::span<const matvar_t* const> elements, const Shape& outer);

}  // namespace bnm::io
