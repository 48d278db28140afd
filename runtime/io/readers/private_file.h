#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

namespace bnm::io {

// A file in memory, for a library that takes only a path.
class PrivateFile {
 public:
  PrivateFile() : descriptor_(memfd_create("bnm", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
  }
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  ~PrivateFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written < 0) throw std::system_error(errno, std::generic_category());
      bytes.remove_prefix(written);
    }
  }

  void append(std::istream& rest) const {
    std::string block(std::size_t{1} << 18, ' ');
    while (rest.read(block.data(), std::ssize(block)).gcount() > 0)
      append(std::string_view(block).substr(0, rest.gcount()));
  }

 private:
  int descriptor_;
};

}  // namespace bnm::io
