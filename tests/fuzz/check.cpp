#include "compiler/domains/elaborate_program.h"
#include "tests/fuzz/mutants.h"

namespace bnm::fuzz {
namespace {

// A string ends with its line, so none keeps a slash after this.
void confine_paths(std::string& program) {
  bool is_after_quote = false;
  for (char& c : program) {
    if (c == '"' || c == '\n') is_after_quote = c == '"';
    if (c == '/' && is_after_quote) c = '*';
  }
}

}  // namespace

std::string check(std::string program, const std::filesystem::path& stdlib,
                  const std::filesystem::path& folder) {
  // A library keeps the stdlib parsed, and also every program that it has loaded.
  constexpr int kUses = 1000;
  static std::optional<elaborate::Library> library;
  static int uses = 0;
  if (uses++ % kUses == 0) library.emplace(stdlib);

  confine_paths(program);
  elaborate::Program elaborated;
  try {
    const elaborate::File& file = library->load(Source{folder / "main.bnm", std::move(program)});
    domains::elaborate_program(*library, file, {}, elaborated);
    return {};
  } catch (const CompileError& error) {
    ensure(!render(error.diagnostic).empty(), "an error has no text");
    return error.diagnostic.code;
  }
}

}  // namespace bnm::fuzz
