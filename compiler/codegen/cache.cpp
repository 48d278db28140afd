#include "compiler/codegen/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace bnm::codegen {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".bnmo";
constexpr std::uintmax_t kMostBytes = 128U << 20U;
constexpr std::size_t kMostFiles = 2000;

// The build ID among these ELF notes, if it is there.
std::string_view build_id_in(const char* notes, std::size_t bytes) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (const char* end = notes + bytes; notes + sizeof(ElfW(Nhdr)) <= end;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes);
    const char* contents = notes + sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID) return {contents, note.n_descsz};
    notes = contents + padded(note.n_descsz);
  }
  return {};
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

// The linker defines it at the start of this program or library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

std::string_view build_identity() {
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(__ehdr_start + header.e_phoff),
                           header.e_phnum);
  const ElfW(Addr) start = std::ranges::find(segments, ElfW(Word){PT_LOAD}, &ElfW(Phdr)::p_type)->p_vaddr;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view found = build_id_in(__ehdr_start + (segment.p_vaddr - start), segment.p_memsz);
    if (!found.empty()) return found;
  }
  throw InternalError("bnmc was linked without a build ID");
}

std::string digest(const std::vector<std::string_view>& parts) {
  llvm::BLAKE3 hash;
  for (const std::string_view part : parts) {
    hash.update(fmt::format("{}:", part.size()));
    hash.update(part);
  }
  return llvm::toHex(hash.final(), true);
}

CacheEntry::CacheEntry(const fs::path& folder, const Target& target, std::string_view key) {
  path_ = folder / digest({build_identity(), target.cpu, target.features, std::to_string(target.vector_width),
                           target.polls ? "polls" : "", target.shows_progress ? "progress" : "",
                           target.shows_operations ? "operations" : "", key});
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
  if (object.size() > kMostBytes / 2) return;  // It would drive out all the rest.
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
