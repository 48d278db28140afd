#include "compiler/codegen/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/BLAKE3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "compiler/ir/print.h"
#include "compiler/support/own_file.h"

namespace bnm::codegen {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".bnmo";
constexpr std::uintmax_t kMostBytes = 128U << 20U;
constexpr std::size_t kMostFiles = 2000;

std::string digest(std::initializer_list<std::string_view> parts) {
  llvm::BLAKE3 hash;
  for (const std::string_view part : parts) {
    hash.update(fmt::format("{}:", part.size()));
    hash.update(part);
  }
  return llvm::toHex(hash.final(), true);
}

// Changes whenever the compiler is rebuilt.
std::optional<std::string> build_identity() {
  struct stat program{};
  if (stat(own_file().c_str(), &program) != 0) return std::nullopt;
  return fmt::format("{} {} {}.{}", LLVM_VERSION_STRING, program.st_size, program.st_mtim.tv_sec,
                     program.st_mtim.tv_nsec);
}

class File {
 public:
  explicit File(int opened) : descriptor(opened) {}
  ~File() {
    if (descriptor >= 0) close(descriptor);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  const int descriptor;
};

// Removes the entries that were used longest ago, and what an interrupted write left.
void prune(const fs::path& folder) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    if (!file->path().extension().string().starts_with(kExtension)) continue;
    const std::uintmax_t bytes = file->file_size(error);
    if (!error) entries.push_back({file->last_write_time(error), bytes, file->path()});
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t bytes = 0;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    bytes += entries[k].bytes;
    if (bytes > kMostBytes || k >= kMostFiles) fs::remove(entries[k].path, error);
  }
}

}  // namespace

CacheEntry::CacheEntry(const fs::path& folder, const ir::Module& module, const Target& target) {
  const std::optional<std::string> identity = build_identity();
  if (!identity) return;
  path_ = folder / digest({*identity, target.cpu, target.features, std::to_string(target.vector_width),
                           target.polls ? "polls" : "", target.shows_progress ? "progress" : "",
                           target.shows_operations ? "operations" : "", ir::print(module)});
  path_ += kExtension;
}

// It covers the name too, so that one entry cannot stand in for another.
std::string CacheEntry::checksum(std::string_view object) const {
  return digest({path_.filename().string(), object});
}

std::optional<std::string> CacheEntry::read() const {
  const File file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.descriptor, &status) != 0) return std::nullopt;
  // The contents will be run, so no one else may have been able to write them.
  const bool is_own = status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!is_own || !S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, kMostBytes))
    return std::nullopt;
  std::string contents(status.st_size, '\0');
  if (::read(file.descriptor, contents.data(), contents.size()) != status.st_size) return std::nullopt;

  const std::size_t header = checksum({}).size();
  std::string object = contents.substr(std::min(header, contents.size()));
  if (!contents.starts_with(checksum(object))) return std::nullopt;
  futimens(file.descriptor, nullptr);
  return object;
}

void CacheEntry::write(std::string_view object) const {
  if (path_.empty()) return;
  std::error_code error;
  const fs::path folder = path_.parent_path();
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  std::string draft = path_.string() + "-XXXXXX";
  const File file(mkstemp(draft.data()));
  if (file.descriptor < 0) return;
  const std::string contents = checksum(object).append(object);
  const bool is_whole = ::write(file.descriptor, contents.data(), contents.size()) == std::ssize(contents);
  if (!is_whole || rename(draft.c_str(), path_.c_str()) != 0) fs::remove(draft, error);
  prune(folder);
}

}  // namespace bnm::codegen
