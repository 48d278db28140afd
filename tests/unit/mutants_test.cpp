// A short, seeded version of `./dev fuzz`.
#include "tests/fuzz/mutants.h"

#include <catch2/catch_test_macros.hpp>
#include <map>

#include "compiler/driver/large_stack.h"

namespace bnm::fuzz {
namespace {

TEST_CASE("a mutated program is right, or gets a message") {
  constexpr int kMutants = 400;
  const std::filesystem::path root = BNM_ROOT;
  const std::vector<std::string> programs = own_programs(root);
  std::mt19937_64 random(1);
  std::map<std::string, int> outcomes;
  for (int k = 0; k < kMutants; ++k) {
    const std::string& program = programs[random() % programs.size()];
    const std::string& other = programs[random() % programs.size()];
    const std::string mutant = mutate(program, other, random);
    CAPTURE(mutant);
    CHECK_NOTHROW(
        driver::on_large_stack([&] { ++outcomes[check(mutant, root / "stdlib", root / "tests/fuzz")]; }));
  }
  // The mutants get past the parser, and some past everything.
  CHECK(outcomes["syntax"] < kMutants / 2);
  CHECK(outcomes[""] > 0);
}

}  // namespace
}  // namespace bnm::fuzz
