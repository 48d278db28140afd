#include "runtime/io/readers/mat_integrity.h"

#include <matio.h>
#include <zlib.h>

#include <bit>
#include <fstream>
#include <memory>

#include "runtime/io/large_vector.h"

namespace bnm::io {

constexpr int kHeaderBytes = 128;

// The header ends with the byte order. Each variable starts with its type and length, of 4 bytes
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
  for (std::uint64_t position = kHeaderBytes; position + 8 <= size;) {
    extents.push_back({position + 8, word_at(position + 4), word_at(position) == MAT_T_COMPRESSED});
    position = extents.back().start + extents.back().length;
    if (position > size) return std::nullopt;
  }
  return extents;
}

bool inflate_variable(const std::filesystem::path& path, const MatExtent& extent, const PrivateFile& plain) {
  std::ifstream stream(path, std::ios::binary);
  std::string block(std::size_t{1} << 18, ' ');
  stream.read(block.data(), kHeaderBytes);
  plain.append(std::string_view(block).substr(0, kHeaderBytes));
  std::vector<Bytef> compressed = large_vector<Bytef>(extent.length);
  stream.seekg(static_cast<std::streamoff>(extent.start))
      .read(reinterpret_cast<char*>(compressed.data()), extent.length);
  z_stream inflater{.next_in = compressed.data(), .avail_in = extent.length};
  int status = inflateInit(&inflater);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&inflater, inflateEnd);
  // The format gives a variable's length 32 bits.
  while (status == Z_OK && inflater.total_out >> 32U == 0) {
    inflater.next_out = reinterpret_cast<Bytef*>(block.data());
    inflater.avail_out = block.size();
    status = inflate(&inflater, Z_NO_FLUSH);
    plain.append(std::string_view(block).substr(0, block.size() - inflater.avail_out));
  }
  return status == Z_STREAM_END;
}

}  // namespace bnm::io
