#include "runtime/io/readers/mat_integrity.h"

#include <matio.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <fstream>

namespace bnm::io {

// A header of 128 bytes ends with the byte order. Each variable starts with its type and length, of 4 bytes
// each.
std::optional<std::vector<MatExtent>> find_mat_extents(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  const bool is_swapped = (stream.seekg(126).get() == 'I') != (std::endian::native == std::endian::little);
  const auto word_at = [&](std::uint64_t position) {
    std::uint32_t word = 0;
    stream.seekg(static_cast<std::streamoff>(position)).read(reinterpret_cast<char*>(&word), sizeof word);
    return is_swapped ? __builtin_bswap32(word) : word;
  };
  const std::uint64_t size = std::filesystem::file_size(path);
  std::vector<MatExtent> extents;
  for (std::uint64_t position = 128; position + 8 <= size;) {
    extents.push_back({position + 8, word_at(position + 4), word_at(position) == MAT_T_COMPRESSED});
    position = extents.back().start + extents.back().length;
    if (position > size) return std::nullopt;
  }
  return extents;
}

bool checksum_holds(const std::filesystem::path& path, const MatExtent& extent) {
  if (!extent.is_compressed) return true;
  std::vector<Bytef> compressed(extent.length);
  std::ifstream(path, std::ios::binary)
      .seekg(static_cast<std::streamoff>(extent.start))
      .read(reinterpret_cast<char*>(compressed.data()), extent.length);
  z_stream inflater{.next_in = compressed.data(), .avail_in = extent.length};
  std::array<Bytef, 1 << 16> discarded;
  int status = inflateInit(&inflater);
  while (status == Z_OK) {
    inflater.next_out = discarded.data();
    inflater.avail_out = discarded.size();
    status = inflate(&inflater, Z_NO_FLUSH);
  }
  inflateEnd(&inflater);
  return status == Z_STREAM_END;
}

}  // namespace bnm::io
