#include "compiler/elaborate/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "compiler/support/diagnostic.h"

namespace bnm::elaborate {
namespace {

struct Named {
  std::string_view symbol;
  std::string_view quantity;
  std::array<int, 7> powers;
};

// In the order in which they are tried as the name of a dimension.
constexpr std::array kNamed{
    Named{"s", "a time", {0, 0, 1}},
    Named{"Hz", "a rate", {0, 0, -1}},
    Named{"m", "a length", {1}},
    Named{"V", "a voltage", {2, 1, -3, -1}},
    Named{"A", "a current", {0, 0, 0, 1}},
    Named{"S", "a conductance", {-2, -1, 3, 2}},
    Named{"ohm", "a resistance", {2, 1, -3, -2}},
    Named{"F", "a capacitance", {-2, -1, 4, 2}},
    Named{"C", "a charge", {0, 0, 1, 1}},
    Named{"J", "an energy", {2, 1, -2}},
    Named{"W", "a power", {2, 1, -3}},
    Named{"N", "a force", {1, 1, -2}},
    Named{"Pa", "a pressure", {-1, 1, -2}},
    Named{"kg", "a mass", {0, 1}},
    Named{"K", "a temperature", {0, 0, 0, 0, 1}},
    Named{"mol", "an amount", {0, 0, 0, 0, 0, 1}},
    Named{"cd", "a luminous intensity", {0, 0, 0, 0, 0, 0, 1}},
};

using Table = std::map<std::string, Unit, std::less<>>;

Table make_table() {
  const std::map<std::string, long double> prefixes{
      {"f", 1e-15L}, {"p", 1e-12L}, {"n", 1e-9L}, {"u", 1e-6L}, {"\u00B5", 1e-6L}, {"\u03BC", 1e-6L},
      {"m", 1e-3L},  {"c", 1e-2L},  {"", 1},      {"k", 1e3L},  {"M", 1e6L},       {"G", 1e9L}};
  Table table;
  const auto add = [&](const std::string& name, const Dimension& dimension, long double scale) {
    table.emplace(name, Unit{name, dimension, scale});
  };
  const auto add_prefixed = [&](std::string_view name, const Dimension& dimension, long double scale) {
    for (const auto& [prefix, factor] : prefixes) add(prefix + std::string(name), dimension, scale * factor);
  };
  for (const Named& named : kNamed) {
    const bool is_mass = named.symbol == "kg";
    add_prefixed(is_mass ? "g" : named.symbol, Dimension(named.powers), is_mass ? 1e-3L : 1);
  }
  const Dimension time = table.at("s").dimension;
  const Dimension volume({3});
  for (const char* name : {"Ohm", "\u03A9", "\u2126"}) add_prefixed(name, table.at("ohm").dimension, 1);
  for (const char* name : {"L", "l"}) add_prefixed(name, volume, 1e-3L);
  add_prefixed("M", table.at("mol").dimension / volume, 1e3L);
  add_prefixed("rad", {}, 1);
  for (const char* name : {"deg", "\u00B0"}) add(name, {}, std::numbers::pi_v<long double> / 180);
  for (const char* name : {"min", "minute"}) add(name, time, 60);
  for (const char* name : {"h", "hour"}) add(name, time, 3600);
  add("day", time, 86400);
  add("sec", time, 1);
  add("msec", time, 1e-3L);
  add("percent", {}, 1e-2L);
  return table;
}

const Table& units() {
  static const Table kTable = make_table();
  return kTable;
}

std::string raised(std::string_view symbol, std::int64_t numerator, std::int64_t denominator) {
  const std::int64_t common = std::gcd(numerator, denominator);
  if (numerator == denominator) return std::string(symbol);
  if (common == denominator) return fmt::format("{}^{}", symbol, numerator / common);
  return fmt::format("{}^({}/{})", symbol, numerator / common, denominator / common);
}

}  // namespace

Dimension::Dimension(std::array<int, 7> powers) {
  std::ranges::transform(powers, exponents_.begin(), [](int power) { return power * kDenominator; });
}

Dimension Dimension::operator*(const Dimension& other) const {
  Dimension product;
  std::ranges::transform(exponents_, other.exponents_, product.exponents_.begin(), std::plus{});
  return product;
}

Dimension Dimension::operator/(const Dimension& other) const {
  Dimension ratio;
  std::ranges::transform(exponents_, other.exponents_, ratio.exponents_.begin(), std::minus{});
  return ratio;
}

std::optional<Dimension> Dimension::power(double exponent) const {
  if (is_none()) return *this;
  Dimension result;
  for (std::size_t k = 0; k < exponents_.size(); ++k) {
    const double scaled = static_cast<double>(exponents_[k]) * exponent;
    if (!(std::abs(scaled - std::round(scaled)) < 1e-6 && std::abs(scaled) < 1e9)) return std::nullopt;
    result.exponents_[k] = std::llround(scaled);
  }
  return result;
}

std::string Dimension::symbol() const {
  if (is_none()) return "";
  const std::array<std::pair<std::string_view, Dimension>, 6> divisors{{{"", {}},
                                                                        {"/s", Dimension({0, 0, 1})},
                                                                        {"*s", Dimension({0, 0, -1})},
                                                                        {"/m^2", Dimension({2})},
                                                                        {"/m", Dimension({1})},
                                                                        {"/s^2", Dimension({0, 0, 2})}}};
  const auto by_name = [&](std::initializer_list<int> powers_in_halves, const auto& divisor) -> std::string {
    for (const int halves : powers_in_halves) {
      for (const Named& named : kNamed) {
        if (Dimension(named.powers).power(halves / 2.0) != *this * divisor.second) continue;
        return raised(named.symbol, halves, 2) + std::string(divisor.first);
      }
    }
    return "";
  };
  if (std::string text = by_name({2, 4, -2, -4, 1, 6}, divisors[0]); !text.empty()) return text;
  for (const auto& divisor : divisors) {
    if (std::string text = by_name({2, 4}, divisor); !text.empty()) return text;
  }
  constexpr std::array kBase{"m", "kg", "s", "A", "K", "mol", "cd"};
  std::string text;
  for (std::size_t k = 0; k < kBase.size(); ++k) {
    if (exponents_[k] != 0) text += (text.empty() ? "" : "*") + raised(kBase[k], exponents_[k], kDenominator);
  }
  return text;
}

std::string Dimension::description() const {
  if (is_none()) return "a plain number";
  for (const Named& named : kNamed) {
    if (Dimension(named.powers) == *this) return std::string(named.quantity);
  }
  return "a quantity in " + symbol();
}

std::string as_literal(const std::string& unit) {
  return unit.find_first_of("*/^") == std::string::npos ? unit : "(" + unit + ")";
}

std::optional<Unit> find_unit(std::string_view name) {
  const auto found = units().find(name);
  return found != units().end() ? std::optional(found->second) : std::nullopt;
}

Unit resolve_unit(const ast::Unit& unit) {
  Unit whole{.text = unit.text};
  for (const ast::Unit::Factor& factor : unit.factors) {
    const std::optional<Unit> found = find_unit(factor.name);
    if (!found) {
      std::vector<std::string> names{"real", "int", "bool", "string", "Hz", "ms", "mV"};
      for (const auto& entry : units()) names.push_back(entry.first);
      throw CompileError(
          "unknown-unit", factor.span, fmt::format("`{}` is not a unit", factor.name),
          suggest(factor.name, factor.name == "pi" ? std::vector<std::string>{} : names,
                  fmt::format("units are written as in `ms`, `mV`, `Hz`, `deg`; to multiply, write `* {}`",
                              factor.name)));
    }
    const std::optional<Dimension> dimension = found->dimension.power(factor.power);
    if (!dimension) {
      throw CompileError("unit-power", factor.span, "a unit's power must be a simple fraction",
                         "write it as in `s^(1/2)`");
    }
    whole.dimension = whole.dimension * *dimension;
    whole.scale *= std::pow(found->scale, static_cast<long double>(factor.power));
  }
  return whole;
}

}  // namespace bnm::elaborate
