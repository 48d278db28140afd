// All that a finished chunk has produced, as bytes: for another rank, or for a run that resumes.
#pragma once

#include <string>
#include <string_view>

#include "runtime/wave.h"

namespace bnm::runtime {

struct ChunkHeader {
  std::int64_t chunk;
  double seconds;  // That it took to run.
};

std::string pack(Wave& wave, ChunkHeader header);
ChunkHeader header_of(std::string_view packed);
// Leaves the wave as if it had run the chunk. The bytes must come from the same loop of the same run.
void unpack(Wave& wave, Budget& budget, std::string_view packed);

}  // namespace bnm::runtime
