#include "compiler/driver/staged_files.h"

#include <fmt/format.h>
#include <fmt/os.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <optional>

#include "compiler/support/diagnostic.h"
#include "runtime/io/writer.h"

namespace bnm::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kListing = ".bnm-files";
constexpr std::string_view kTemporary = ".bnm-partial.";
constexpr std::string_view kHeading = "# Files that bnmc wrote, format 1";

[[noreturn]] void refuse(const fs::path& path, const std::string& cause,
                         const char* hint = "give `--out` another folder") {
  throw CompileError("file", {}, fmt::format("cannot write `{}`: {}", path.string(), cause), hint);
}

[[noreturn]] void refuse_to_replace(const fs::path& path) {
  refuse(path, "it exists, and bnmc did not write it, or it has been changed since",
         "move it, or give `--out` another folder");
}

void attempt(const fs::path& path, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    refuse(path, error.code().message());
  } catch (const std::runtime_error& error) {
    refuse(path, error.what());
  }
}

void write_text(const fs::path& path, const std::string& content) {
  fmt::buffered_file file(path.string(), "wb");
  if (std::fwrite(content.data(), 1, content.size(), file.get()) != content.size())
    throw std::system_error(errno, std::generic_category());
  file.close();
}

fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored);
}

}  // namespace

StagedFiles::StagedFiles(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) refuse(folder_, error.message());
  // Some network file systems have no locks. There, runs are not kept apart, but each file is still whole.
  lock_.reset(opendir(folder_.c_str()));
  if (lock_ && flock(dirfd(lock_.get()), LOCK_EX) == 0) {
    for (const fs::path& left : fs::directory_iterator(folder_, error)) {
      if (left.filename().string().starts_with(kTemporary))
        fs::remove(left, error);  // By a run that was killed.
    }
  }
  listing_ = read_listing();
}

void StagedFiles::remove_own_files(const fs::path& folder) {
  if (!is_directory(status_of(folder)) || !exists(status_of(folder / kListing))) return;
  const StagedFiles files(folder);
  for (const auto& [name, sum] : files.listing_) {
    if (fs::path(name).filename() == name) files.remove_if_own(name);
  }
  std::error_code ignored;
  fs::remove(folder / kListing, ignored);
  fs::remove(folder, ignored);
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  for (std::size_t number = 0; number <= staged_.size(); ++number) fs::remove(temporary(number), ignored);
}

fs::path StagedFiles::temporary(std::size_t number) const {
  return folder_ / fmt::format("{}{}.{}", kTemporary, getpid(), number);
}

// Each line after the heading is as sha256sum writes it.
StagedFiles::Listing StagedFiles::read_listing() const {
  const fs::path path = folder_ / kListing;
  if (!exists(status_of(path))) return {};
  if (!is_regular_file(status_of(path))) refuse_to_replace(path);
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line) || line != kHeading) refuse_to_replace(path);
  Listing listing;
  for (std::string sum; file >> sum >> std::ws && std::getline(file, line);) listing.emplace(line, sum);
  return listing;
}

void StagedFiles::write_listing(const Listing& listing) const {
  std::string text = fmt::format("{}\n", kHeading);
  for (const auto& [name, sum] : listing) text += fmt::format("{}  {}\n", sum, name);
  attempt(folder_ / kListing, [&] {
    write_text(temporary(0), text);
    fs::rename(temporary(0), folder_ / kListing);
  });
}

bool StagedFiles::is_own(const std::string& name) const {
  const fs::path path = folder_ / name;
  bool is_listed = false;
  if (is_regular_file(status_of(path)))
    attempt(path, [&] { is_listed = listing_.contains({name, io::writer().sha256_of_file(path)}); });
  return is_listed;
}

void StagedFiles::require_replaceable(const std::string& name) const {
  if (exists(status_of(folder_ / name)) && !is_own(name)) refuse_to_replace(folder_ / name);
}

void StagedFiles::add_by(const std::string& name, const std::function<void(const fs::path&)>& write) {
  const fs::path& path = staged_.try_emplace(name, temporary(staged_.size() + 1)).first->second;
  attempt(folder_ / name, [&] { write(path); });
}

void StagedFiles::add(const std::string& name, const std::string& content) {
  add_by(name, [&](const fs::path& path) { write_text(path, content); });
}

void StagedFiles::remove_if_own(const std::string& name) const {
  if (is_own(name)) attempt(folder_ / name, [&] { fs::remove(folder_ / name); });
}

// While files are moved, the listing has both their checksums, so a kill leaves each one recognised. A file
// that has come in the way during the run is refused after the others are in place.
void StagedFiles::commit() {
  listing_ = read_listing();
  Listing after = listing_;
  std::vector<std::string> movable;
  std::optional<fs::path> blocked;
  for (const auto& [name, path] : staged_) {
    if (exists(status_of(folder_ / name)) && !is_own(name)) {
      blocked = folder_ / name;
      continue;
    }
    movable.push_back(name);
    std::erase_if(after, [&](const auto& entry) { return entry.first == name; });
    attempt(folder_ / name, [&] { after.emplace(name, io::writer().sha256_of_file(path)); });
  }
  listing_.insert(after.begin(), after.end());
  write_listing(listing_);
  for (const std::string& name : movable)
    attempt(folder_ / name, [&] { fs::rename(staged_.at(name), folder_ / name); });
  write_listing(after);
  listing_ = std::move(after);
  if (blocked) refuse_to_replace(*blocked);
  staged_.clear();
}

}  // namespace bnm::driver
