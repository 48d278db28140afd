#include "runtime/io/readers/netcdf_classic.h"

#include <fcntl.h>
#include <netcdf_mem.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

namespace bnm::io {

bool is_classic(const std::filesystem::path& path) {
  std::string start(3, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "CDF";
}

PaddedFile::PaddedFile(const std::filesystem::path& path) {
  constexpr std::size_t kPadding = 1 << 16;  // The library reads ahead.
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  const std::size_t length = file_size(path);
  const std::size_t size = length + kPadding;
  void* bytes = mmap(nullptr, size, kAccess, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {bytes, [size](void* mapped) { munmap(mapped, size); }};
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const void* mapped = mmap(bytes, length, kAccess, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, descriptor, 0);
  close(descriptor);
  if (mapped == MAP_FAILED) throw std::runtime_error("it cannot be mapped into memory");
  std::memset(static_cast<char*>(bytes) + length, 0x55, kPadding);
  if (int id = -1; nc_open_mem("padded", NC_NOWRITE, size, bytes, &id) == NC_NOERR) file_.id = id;
}

}  // namespace bnm::io
