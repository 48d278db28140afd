// Reads a .npy file, and with libzip a .npz archive of them.
#include <fmt/format.h>
#include <zip.h>

#include <array>
#include <fstream>
#include <sstream>

#include "runtime/io/cell_text.h"
#include "runtime/io/data_file.h"
#include "runtime/io/readers/npy_array.h"

namespace bnm::io {
namespace {

class NpyFile final : public DataFile {
 public:
  explicit NpyFile(std::filesystem::path path) : path_(std::move(path)) {}

  RawArray read(std::size_t /*name_index*/) override {
    std::ifstream stream(path_, std::ios::binary);
    return read_npy(stream, std::filesystem::file_size(path_));
  }

  std::optional<RawArray> read_unnamed(const FieldRequest& /*field*/) override { return read(0); }

 private:
  std::filesystem::path path_;
};

class NpzFile final : public DataFile {
 public:
  explicit NpzFile(const std::filesystem::path& path)
      : archive_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
    if (!archive_) {
      throw DataError("this is not a whole .npz archive", "copy it again, or save it with numpy.savez");
    }
    for (zip_int64_t entry = 0; entry < zip_get_num_entries(archive_.get(), 0); ++entry) {
      const char* name = zip_get_name(archive_.get(), entry, 0);
      if (!name) throw std::runtime_error(zip_strerror(archive_.get()));
      std::string_view stem = name;
      if (stem.ends_with(".npy")) stem.remove_suffix(4);
      names_.emplace_back(stem);
    }
  }

  RawArray read(std::size_t index) override {
    std::string bytes = extract(index);
    const std::uint64_t size = bytes.size();
    std::istringstream stream(std::move(bytes));
    try {
      return read_npy(stream, size);
    } catch (const DataError& error) {
      throw DataError(fmt::format("in {}, {}", quote(names_[index]), error.what()), error.hint);
    }
  }

 private:
  // Reads to the end, which is where libzip verifies the checksum.
  std::string extract(std::size_t index) {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry(zip_fopen_index(archive_.get(), index, 0),
                                                                  zip_fclose);
    if (!entry) throw std::runtime_error(zip_strerror(archive_.get()));
    std::string bytes;
    std::array<char, 1 << 16> block;
    while (const zip_int64_t count = zip_fread(entry.get(), block.data(), block.size())) {
      if (count < 0) throw std::runtime_error(zip_file_strerror(entry.get()));
      bytes.append(block.data(), count);
    }
    return bytes;
  }

  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_;
};

}  // namespace

void bnm_open_data_file(const DataRequest& request, std::unique_ptr<DataFile>& file) {
  if (lower_case(request.path.extension().string()) == ".npz") {
    file = std::make_unique<NpzFile>(request.path);
  } else {
    file = std::make_unique<NpyFile>(request.path);
  }
}

}  // namespace bnm::io
