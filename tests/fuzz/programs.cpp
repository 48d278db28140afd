#include <algorithm>
#include <ranges>

#include "compiler/support/source.h"
#include "tests/fuzz/mutants.h"

namespace bnm::fuzz {
namespace {

namespace fs = std::filesystem;

// An experiment runs up to the next line that starts with a letter.
void add_each_experiment(std::string_view program, std::vector<std::string>& programs) {
  std::string common;
  std::vector<std::string> experiments;
  std::string* part = &common;
  for (const auto characters : std::views::split(program, '\n')) {
    const std::string_view line(characters.begin(), characters.end());
    if (line.empty() || line.starts_with('#')) continue;
    if (std::isalpha(static_cast<unsigned char>(line[0])) != 0)
      part = line.starts_with("experiment ") ? &experiments.emplace_back() : &common;
    part->append(line).push_back('\n');
  }
  if (experiments.empty()) experiments.emplace_back();
  for (const std::string& experiment : experiments) programs.push_back(common + experiment);
}

void add_blocks(std::string_view page, std::vector<std::string>& programs) {
  constexpr std::string_view kFence = "```bnm\n";
  for (std::size_t start = 0; (start = page.find(kFence)) != std::string_view::npos;) {
    page.remove_prefix(start + kFence.size());
    add_each_experiment(page.substr(0, page.find("```")), programs);
  }
}

}  // namespace

std::vector<std::string> own_programs(const fs::path& root) {
  std::vector<std::string> programs;
  for (const char* folder : {"examples", "tests/programs", "tests/errors", "docs"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(root / folder)) {
      if (path.extension() == ".bnm") add_each_experiment(read_source(path, {}).text, programs);
      if (path.extension() == ".md") add_blocks(read_source(path, {}).text, programs);
    }
  }
  std::ranges::sort(programs);
  return programs;
}

}  // namespace bnm::fuzz
