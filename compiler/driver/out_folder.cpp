#include "compiler/driver/out_folder.h"

#include <fmt/format.h>
#include <fmt/os.h>
#include <unistd.h>

#include <fstream>

#include "compiler/support/diagnostic.h"

namespace bnm::driver {
namespace {

constexpr std::string_view kResults = "results.json";

[[noreturn]] void refuse(const std::filesystem::path& path, const std::string& cause) {
  throw CompileError("file", {}, fmt::format("cannot write `{}`: {}", path.string(), cause),
                     "give `--out` another folder");
}

}  // namespace

void prepare_out_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) refuse(folder, error.message());
  constexpr std::string_view kOpening = R"({"format":1,"seed":)";
  std::string opening(kOpening.size(), ' ');
  std::ifstream(folder / kResults).read(opening.data(), std::ssize(opening));
  if (std::filesystem::exists(folder / kResults, error) && opening != kOpening)
    refuse(folder / kResults, "it exists, and bnmc did not write it");
}

void write_results(const std::filesystem::path& folder, const std::string& json) {
  const std::filesystem::path partial = folder / fmt::format(".{}.{}", kResults, getpid());
  try {
    fmt::ostream file = fmt::output_file(partial.string());
    file.print("{}", json);
    file.close();
    std::filesystem::rename(partial, folder / kResults);
  } catch (const std::system_error& error) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    refuse(folder / kResults, error.code().message());
  }
}

}  // namespace bnm::driver
