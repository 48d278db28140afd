#include "compiler/driver/out_folder.h"

#include <fmt/format.h>
#include <fmt/os.h>
#include <unistd.h>

#include <fstream>

#include "compiler/support/diagnostic.h"

namespace bnm::driver {
namespace {

namespace fs = std::filesystem;
using elaborate::Channel;

constexpr std::string_view kResults = "results.json";

[[noreturn]] void refuse(const fs::path& path, const std::string& cause) {
  throw CompileError("file", {}, fmt::format("cannot write `{}`: {}", path.string(), cause),
                     "give `--out` another folder");
}

std::string file_name(const std::string& experiment, const std::string& plot, figures::Format format) {
  constexpr std::array kExtensions{"svg", "png", "pdf"};
  return fmt::format("{}.{}.{}", experiment, plot, kExtensions[static_cast<std::size_t>(format)]);
}

// The first and last bytes of a file, which show whether bnmc wrote it.
std::string ends_of(const fs::path& path) {
  constexpr std::streamsize kBytes = 128;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";
  std::string ends(2 * kBytes, ' ');
  std::ifstream file(path, std::ios::binary);
  file.read(ends.data(), kBytes).seekg(-kBytes, std::ios::end).read(ends.data() + kBytes, kBytes);
  return ends;
}

void require_replaceable(const fs::path& path, bool is_own) {
  std::error_code ignored;
  if (!is_own && fs::exists(fs::symlink_status(path, ignored)))
    refuse(path, "it exists, and bnmc did not write it");
}

void replace_file(const fs::path& path, const std::string& content) {
  const fs::path partial = path.parent_path() / fmt::format(".partial.{}", getpid());
  try {
    fmt::ostream file = fmt::output_file(partial.string());
    file.print("{}", content);
    file.close();
    fs::rename(partial, path);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    refuse(path, error.code().message());
  }
}

}  // namespace

void OutFolder::prepare(const elaborate::Program& program) const {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) refuse(path, error.message());
  require_replaceable(path / kResults, ends_of(path / kResults).starts_with(R"({"format":1,"seed":)"));
  std::string experiment;
  for (const Channel& channel : program.channels) {
    if (channel.role == Channel::Role::Experiment) experiment = channel.name;
    if (channel.role != Channel::Role::Plot) continue;
    for (const figures::Format format : formats) {
      const fs::path file = path / file_name(experiment, channel.name, format);
      require_replaceable(file, ends_of(file).find(figures::kSignature) != std::string::npos);
    }
  }
}

void OutFolder::write(const Results& results, const std::string& json) const {
  replace_file(path / kResults, json);
  for (const Experiment& experiment : results.experiments) {
    for (const Plot& plot : experiment.plots) {
      for (const figures::Format format : formats) {
        const fs::path file = path / file_name(experiment.name, plot.name, format);
        try {
          replace_file(file, figures::render(plot.figure, format));
        } catch (const figures::RenderError& error) {
          throw CompileError("figure", {}, fmt::format("cannot draw `{}`: {}", file.string(), error.what()));
        }
      }
    }
  }
}

}  // namespace bnm::driver
