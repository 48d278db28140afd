#include <algorithm>
#include <array>

#include "tests/fuzz/mutants.h"

namespace bnm::fuzz {
namespace {

using Pieces = std::vector<std::string_view>;

// Values at the edges of what a function may be given.
constexpr auto kOddValues = std::to_array<std::string_view>({"0",
                                                             "1",
                                                             "(-1)",
                                                             "2",
                                                             "0.5",
                                                             "1e308",
                                                             "inf",
                                                             "(0 / 0)",
                                                             "9223372036854775807",
                                                             "10000000000000",
                                                             "true",
                                                             "\"a\"",
                                                             "[]",
                                                             "[[]]",
                                                             "[1]",
                                                             "[[1.5]]",
                                                             "[true]",
                                                             "[\"a\"]",
                                                             "zeros(0)",
                                                             "zeros([0, 2])",
                                                             "(0..0)",
                                                             "{}",
                                                             "{a: 1}",
                                                             "[{a: 1}]",
                                                             "[{}]",
                                                             "(x => x)",
                                                             "[sin, cos]",
                                                             "(1 ms)",
                                                             "uniform()",
                                                             "(uniform() < 0.5)",
                                                             "zeros(floor(uniform()))",
                                                             "Normal(0, 1)",
                                                             "[Normal(0, 1)]",
                                                             "Bernoulli([0.5])",
                                                             "LIF()",
                                                             "positive",
                                                             "NUTS()",
                                                             "white()",
                                                             "t",
                                                             "undefined(\"a\")"});

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0; }

// The length of the brackets that `text` starts with, and of all between them.
std::size_t bracketed(std::string_view text) {
  int depth = 0;
  for (std::size_t k = 0; k < text.size(); ++k) {
    if (std::string_view("([{").find(text[k]) != std::string_view::npos) ++depth;
    if (std::string_view(")]}").find(text[k]) != std::string_view::npos) --depth;
    if (depth <= 0) return depth == 0 && k > 0 ? k + 1 : 0;
  }
  return 0;
}

// The parts of a program, by what may take their place without breaking its syntax.
struct Parts {
  explicit Parts(std::string_view text) {
    for (std::size_t k = 0; k < text.size(); ++k) {
      const std::string_view rest = text.substr(k);
      if (k == 0 || text[k - 1] == '\n') add_statement(rest);
      if (std::string_view("+-*/^@<>=~").find(rest[0]) != std::string_view::npos)
        operators.push_back(rest.substr(0, 1));
      if (const std::size_t length = bracketed(rest); length > 0) brackets.push_back(rest.substr(0, length));
      if (is_word(rest[0]) && (k == 0 || (!is_word(text[k - 1]) && text[k - 1] != '.'))) add_value(rest);
    }
  }

  void add_statement(std::string_view rest) {
    std::size_t end = 0;
    while (end < rest.size() && rest[end] != '\n')
      end += std::max<std::size_t>(1, bracketed(rest.substr(end)));
    statements.push_back(rest.substr(0, end + 1));
  }

  // A word, with the calls, indices and fields that follow it.
  void add_value(std::string_view rest) {
    std::size_t end = std::ranges::find_if_not(rest, is_word) - rest.begin();
    const std::string_view word = rest.substr(0, end);
    (rest.substr(end).starts_with('(') ? callees : words).push_back(word);
    while (end < rest.size()) {
      const std::size_t more = is_word(rest[end]) || rest[end] == '.' ? 1 : bracketed(rest.substr(end));
      if (more == 0) break;
      end += more;
    }
    if (!rest.substr(end).starts_with(" = ")) values.push_back(rest.substr(0, end));
  }

  Pieces words, callees, values, operators, brackets, statements;
};

std::string mutate_once(const std::string& program, const Parts& foreign, std::mt19937_64& random) {
  const Parts own(program);
  const auto pick = [&](const auto& pieces) {
    return pieces.empty() ? std::string_view() : pieces[random() % pieces.size()];
  };
  const auto replace = [&](std::string_view old, std::string_view with) {
    return old.empty() ? program
                       : std::string(program).replace(old.data() - program.data(), old.size(), with);
  };
  const Parts& donor = random() % 2 == 0 ? own : foreign;
  const std::string_view value = pick(own.values);
  const std::string_view statement = pick(own.statements);
  const auto same_kind = [&](Pieces Parts::* kind, const Parts& from) {
    const std::string_view old = pick(own.*kind);
    return replace(old, pick(from.*kind));
  };
  switch (random() % 12) {
    case 0:
      return same_kind(&Parts::words, donor);
    case 1:
      return same_kind(&Parts::callees, foreign);
    case 2:
      return same_kind(&Parts::operators, foreign);
    case 3:
      return same_kind(&Parts::brackets, own);
    case 4:
      return replace(statement, "");
    case 5:
      return replace(statement, std::string(pick(donor.statements)).append(statement));
    case 6:
      return replace(value, std::string(pick(donor.callees)).append("(").append(value).append(")"));
    case 7:
      return replace(value, std::string("[").append(value).append("]"));
    case 8:
      return replace(value, pick(own.values));
    default:
      return replace(value, pick(kOddValues));
  }
}

}  // namespace

std::string mutate(const std::string& program, const std::string& other, std::mt19937_64& random) {
  const Parts foreign(other);
  std::string mutant = mutate_once(program, foreign, random);
  while (random() % 4 == 0) mutant = mutate_once(mutant, foreign, random);
  return mutant;
}

}  // namespace bnm::fuzz
