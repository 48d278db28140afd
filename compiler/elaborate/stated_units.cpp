#include "compiler/elaborate/stated_units.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/io/cell_text.h"

namespace bnm::elaborate {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr std::array<Spelling, 8> kPrefixes{{{"", ""},
                                             {"mega", "M"},
                                             {"kilo", "k"},
                                             {"centi", "c"},
                                             {"milli", "m"},
                                             {"micro", "u"},
                                             {"nano", "n"},
                                             {"pico", "p"}}};
constexpr std::array<Spelling, 16> kUnits{{{"second", "s"},
                                           {"sec", "s"},
                                           {"minute", "min"},
                                           {"hour", "h"},
                                           {"hertz", "Hz"},
                                           {"volt", "V"},
                                           {"ampere", "A"},
                                           {"amp", "A"},
                                           {"siemen", "S"},
                                           {"ohm", "ohm"},
                                           {"farad", "F"},
                                           {"meter", "m"},
                                           {"metre", "m"},
                                           {"degree", "deg"},
                                           {"radian", "rad"},
                                           {"msec", "ms"}}};

std::optional<Unit> named_unit(std::string_view name) {
  if (name == "1" || name == "spikes") return Unit{};
  if (auto symbol = find_unit(name)) return symbol;
  std::string word = io::lower_case(name);
  if (word.ends_with('s')) word.pop_back();
  for (const auto& [prefix, letter] : kPrefixes) {
    for (const auto& [unit, symbol] : kUnits) {
      if (word.starts_with(prefix) && word.substr(prefix.size()) == unit)
        return find_unit(std::string(letter).append(symbol));
    }
  }
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  // Factors up to the end or a closing bracket. `/` divides by the next one alone.
  std::optional<Unit> product() {
    Unit whole;
    do {
      const bool divides = take("/") || take("per ");
      if (!divides && !take("*") && !take(".")) take("\u00B7");
      const std::optional<Unit> base = take("(") ? bracketed() : named_unit(name());
      const double power = exponent() * (divides ? -1 : 1);
      const std::optional<Dimension> dimension = base ? base->dimension.power(power) : std::nullopt;
      if (!base || !dimension) return std::nullopt;
      whole.dimension = whole.dimension * *dimension;
      whole.scale *= std::pow(base->scale, static_cast<long double>(power));
      rest_ = io::trim(rest_);
    } while (!rest_.empty() && rest_[0] != ')');
    return whole;
  }

 private:
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = io::trim(rest_.substr(token.size()));
    return true;
  }

  std::optional<Unit> bracketed() {
    const std::optional<Unit> inner = product();
    return take(")") ? inner : std::nullopt;
  }

  std::string_view name() {
    const std::size_t end = rest_.starts_with('1')
                                ? 1
                                : std::min(rest_.find_first_of(" /*.^()-0123456789"), rest_.find("\u00B7"));
    const std::string_view found = rest_.substr(0, end);
    rest_.remove_prefix(found.size());
    return found;
  }

  // 1 if there is none.
  double number() {
    double value = 1;
    const char* end =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, std::chars_format::fixed).ptr;
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  // As in `s^2`, `s**-1`, `s^(1/2)` or `s-1`.
  double exponent() {
    if (!(take("^") || take("**")) || !take("(")) return number();
    double value = number();
    if (take("/")) value /= number();
    take(")");
    return value;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Unit> parse_stated_unit(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  text = io::trim(text);
  if (io::is_missing(text) || text == "1" || text == "spikes" || text.size() > kLongest) return std::nullopt;
  Parser parser(text);
  const std::optional<Unit> unit = parser.product();
  return parser.is_done() ? unit : std::nullopt;
}

}  // namespace bnm::elaborate
