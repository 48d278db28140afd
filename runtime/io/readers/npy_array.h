// Decodes one array in NumPy's .npy format.
#pragma once

#include <istream>

#include "runtime/io/raw_array.h"

namespace bnm::io {

// `size` is the stream's length in bytes, which bounds what its header may claim.
RawArray read_npy(std::istream& stream, std::uint64_t size);

}  // namespace bnm::io
