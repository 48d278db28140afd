// The entry points that libFuzzer calls. `./dev fuzz` builds and runs them, in a folder of their own.
#include <fmt/format.h>
#include <fmt/os.h>

#include <algorithm>
#include <cstring>

#include "tests/fuzz/mutants.h"

namespace {

namespace fs = std::filesystem;

const std::vector<std::string>& programs() {
  static const std::vector<std::string> kPrograms = bnm::fuzz::own_programs(BNM_ROOT);
  return kPrograms;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

// Seeds a new corpus.
int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  if (!fs::create_directory("corpus")) return 0;
  for (std::size_t k = 0; k < programs().size(); ++k)
    fmt::output_file(fmt::format("corpus/seed-{}", k)).print("{}", programs()[k]);
  return 0;
}

// Most changes of single bytes end in the parser, so they are the lesser part.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  std::mt19937_64 random(seed);
  if (random() % 5 == 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::string& other = programs()[random() % programs().size()];
  return bnm::fuzz::mutate({data, size}, other, random).copy(data, capacity);
}

// What does not parse is kept out of the corpus, which would otherwise fill with it.
int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string code = bnm::fuzz::check({data, size}, fs::path(BNM_ROOT) / "stdlib", "empty");
  return code == "syntax" || code == "encoding" ? -1 : 0;
}
}
// NOLINTEND(readability-identifier-naming)
