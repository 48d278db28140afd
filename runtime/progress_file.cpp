#include "runtime/progress_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <utility>

#include "runtime/bytes.h"

namespace bnm::runtime {
namespace {

using std::int64_t;

// A killed process loses nothing that it has written, but a machine that fails loses what is not flushed.
constexpr double kSecondsBetweenFlushes = 30;

// It stands before a record's key and bytes.
struct Frame {
  std::uint64_t key_bytes;
  std::uint64_t bytes;
  std::uint64_t checksum;
};

std::uint64_t checksum(std::string_view key, std::string_view bytes) {
  uLong sum = 0;
  for (const std::string_view part : {key, bytes})
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  return sum;
}

// Nothing unless the file has them all.
std::optional<std::string> read_at(int descriptor, int64_t start, std::uint64_t count) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || std::cmp_greater(count, status.st_size - start)) return std::nullopt;
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor, &bytes[done], count - done, start + static_cast<int64_t>(done));
    if (got <= 0) return std::nullopt;
    done += got;
  }
  return bytes;
}

}  // namespace

struct ProgressFile::Record {
  std::string key;
  std::string bytes;
  int64_t end;
};

ProgressFile::ProgressFile(std::filesystem::path path, const std::string& run, bool resumes,
                           Complain complain)
    : path_(std::move(path)),
      heading_("BNM progress, format 1\n" + run + '\n'),
      resumes_(resumes),
      complain_(std::move(complain)) {
  if (std::error_code ignored; exists(symlink_status(path_, ignored))) open_file(0);
}

ProgressFile::~ProgressFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ProgressFile::give_up(const std::string& cause) {
  saves_ = false;
  complain_(cause);
}

void ProgressFile::open_file(int flags) {
  descriptor_ = open(path_.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) return give_up(std::strerror(errno));
  // Compiled code trusts what it is given back, as it would its own results.
  if (!S_ISREG(status.st_mode) || (status.st_size > 0 && status.st_uid != geteuid()))
    return give_up("it is not a file of yours");
  // Some network file systems have no locks. Then the checksums still keep out what two runs have garbled.
  is_locked_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  if (read_at(descriptor_, 0, heading_.size()) == heading_) {
    end_ = std::ssize(heading_);
    while (const std::optional<Record> record = read_record(end_))
      starts_[record->key] = std::exchange(end_, record->end);
  }
  saves_ = is_locked_;  // Otherwise the same run is under way, and is saving the same chunks.
  if (saves_ && ftruncate(descriptor_, end_) != 0) give_up(std::strerror(errno));
}

std::optional<ProgressFile::Record> ProgressFile::read_record(int64_t start) const {
  const std::optional<std::string> head = read_at(descriptor_, start, sizeof(Frame));
  if (!head) return std::nullopt;
  std::string_view rest = *head;
  const auto frame = take<Frame>(rest);
  start += sizeof(Frame);
  std::optional<std::string> key = read_at(descriptor_, start, frame.key_bytes);
  if (!key || key->empty()) return std::nullopt;
  start += std::ssize(*key);
  std::optional<std::string> bytes = read_at(descriptor_, start, frame.bytes);
  if (!bytes || checksum(*key, *bytes) != frame.checksum) return std::nullopt;
  start += std::ssize(*bytes);
  return Record{std::move(*key), std::move(*bytes), start};
}

std::optional<std::string> ProgressFile::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = starts_.find(key);
  if (!resumes_ || found == starts_.end()) return std::nullopt;
  std::optional<Record> record = read_record(found->second);
  return record && record->key == key ? std::optional(std::move(record->bytes)) : std::nullopt;
}

bool ProgressFile::append(std::initializer_list<std::string_view> parts) {
  int64_t end = end_;
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t written = pwrite(descriptor_, part.data(), part.size(), end);
      if (written <= 0) {
        give_up(std::strerror(errno));
        return false;
      }
      part.remove_prefix(written);
      end += written;
    }
  }
  end_ = end;
  return true;
}

void ProgressFile::save(const std::string& key, std::string_view bytes) {
  std::string head;
  put(head, Frame{key.size(), bytes.size(), checksum(key, bytes)});
  const std::scoped_lock lock(mutex_);
  if (saves_ && descriptor_ < 0) open_file(O_CREAT);
  if (!saves_ || starts_.contains(key) || (end_ == 0 && !append({heading_}))) return;
  const int64_t start = end_;
  if (append({head + key, bytes})) starts_[key] = start;
  if (since_flush_.seconds() < kSecondsBetweenFlushes) return;
  fdatasync(descriptor_);
  since_flush_ = {};
}

std::size_t ProgressFile::records() {
  const std::scoped_lock lock(mutex_);
  return starts_.size();
}

void ProgressFile::remove() {
  if (is_locked_) unlink(path_.c_str());
}

}  // namespace bnm::runtime
