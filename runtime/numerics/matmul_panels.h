// Products of one matrix with many vectors in turn. The matrix is first cut into panels of a few rows, each
// stored column by column without its columns of zeros. So a triangular, banded, block or sparse matrix costs
// about what its nonzeros do.
#pragma once

#include <cstdint>

#include "runtime/numerics/matmul.h"

namespace bnm::runtime {

inline constexpr std::int64_t kPanelRows = 8;

// The extern `cut_into_panels(matrix, is_transposed, vector_width)` fills this many doubles at most:
// (rows / kPanelRows + 2) * (depth + 1) * kPanelRoom. Given fewer, but at least kPanelRoom, it notes that
// there are no panels.
inline constexpr std::int64_t kPanelRoom = kPanelRows + 1;

// As `multiply`, where one factor is a vector and `panels` were cut from the other, which is not interleaved.
// They are of its transpose if it is the right factor. Zero times infinity is still NaN.
void multiply_panels(const Product* product, const double* panels) noexcept;

}  // namespace bnm::runtime
