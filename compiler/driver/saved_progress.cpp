#include "compiler/driver/saved_progress.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/driver/diagnostic_output.h"

namespace bnm::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".bnm-progress";
constexpr std::size_t kDigitsInName = 16;

void warn(std::string message, std::string hint) {
  tell({.code = "progress", .message = std::move(message), .hint = std::move(hint), .severity = "warning"});
}

bool has_other_progress(const fs::path& own) {
  return std::ranges::any_of(
      fs::directory_iterator(own.parent_path()), [&](const fs::directory_entry& entry) {
        return entry.path().extension() == kExtension && entry.path().filename() != own.filename();
      });
}

}  // namespace

SavedProgress::SavedProgress(const fs::path& folder, const std::string& fingerprint, bool resumes)
    : path(folder / fingerprint.substr(0, kDigitsInName).append(kExtension)),
      file(path, fingerprint, resumes, [this](const std::string& cause) {
        warn(fmt::format("cannot save progress in `{}`: {}", path.string(), cause),
             "the run goes on, but `--resume` would repeat what it does from here");
      }) {
  if (!resumes) return;
  if (file.records() > 0) {
    std::fputs(
        fmt::format("resuming with the {} finished parts in {}\n", file.records(), path.string()).c_str(),
        stderr);
  } else if (has_other_progress(path)) {
    warn(fmt::format("the progress in `{}` is of another program, seed, params, data, bnmc or kind of CPU",
                     folder.string()),
         "it is left as it is, and this run starts from the beginning");
  }
}

void SavedProgress::keep() {
  if (file.records() > 0)
    std::fputs("progress is saved: the same command with `--resume` goes on from it\n", stderr);
}

}  // namespace bnm::driver
