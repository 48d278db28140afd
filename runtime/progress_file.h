// The finished chunks of one run, kept on disk so that a later run need not repeat them.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/stopwatch.h"

namespace bnm::runtime {

// Two lines of text give the format and the run. Records follow, each with a checksum, and are only ever
// added: a kill or a full disk can cost no more than the last. Any thread may find and save.
class ProgressFile {
 public:
  using Complain = std::function<void(const std::string& cause)>;

  // `run` must differ between any two runs whose results may. The file is made when it is first needed.
  // `complain` is called once if saving has to be given up.
  ProgressFile(std::filesystem::path path, const std::string& run, bool resumes, Complain complain);
  ~ProgressFile();
  ProgressFile(const ProgressFile&) = delete;
  ProgressFile& operator=(const ProgressFile&) = delete;

  // Nothing unless the run resumes.
  std::optional<std::string> find(const std::string& key);
  void save(const std::string& key, std::string_view bytes);
  [[nodiscard]] std::size_t records();
  void remove();

 private:
  struct Record;

  void open_file(int flags);
  void give_up(const std::string& cause);
  [[nodiscard]] std::optional<Record> read_record(std::int64_t start) const;
  bool append(std::initializer_list<std::string_view> parts);

  std::filesystem::path path_;
  std::string heading_;
  bool resumes_;
  Complain complain_;
  std::mutex mutex_;
  int descriptor_ = -1;
  bool is_locked_ = false;  // By this run, which alone may then change it.
  bool saves_ = true;
  std::int64_t end_ = 0;                        // Of the last sound record.
  std::map<std::string, std::int64_t> starts_;  // Of each record, by its key.
  Stopwatch since_flush_;
};

}  // namespace bnm::runtime
