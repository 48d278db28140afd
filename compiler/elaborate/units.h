// Physical dimensions, and the units that name them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "compiler/syntax/ast.h"

namespace bnm::elaborate {

class Dimension {
 public:
  Dimension() = default;
  // Whole powers of the metre, kilogram, second, ampere, kelvin, mole and candela.
  explicit Dimension(std::array<int, 7> powers);

  Dimension operator*(const Dimension& other) const;
  Dimension operator/(const Dimension& other) const;
  // Nothing if an exponent would not be a simple fraction.
  [[nodiscard]] std::optional<Dimension> power(double exponent) const;
  bool operator==(const Dimension&) const = default;
  [[nodiscard]] bool is_none() const { return *this == Dimension{}; }

  // The SI unit, as BNM would write it: "V", "S/m^2", "" for none.
  [[nodiscard]] std::string symbol() const;
  // "a voltage", "a plain number", "a quantity in V/s".
  [[nodiscard]] std::string description() const;

 private:
  static constexpr std::int64_t kDenominator = 20160;  // Divisible by 2 to 10, and by 64.
  std::array<std::int64_t, 7> exponents_{};
};

struct Unit {
  std::string text;
  Dimension dimension;
  long double scale = 1;  // Its value in SI units. The extra bits keep `0.1 ms` equal to `1e-4 s`.

  [[nodiscard]] double to_si(double number) const { return static_cast<double>(number * scale); }
};

// A unit as it stands after a number: `mV`, but `(mV/ms)`.
std::string as_literal(const std::string& unit);

std::optional<Unit> find_unit(std::string_view name);
// Throws a CompileError at a name that is no unit.
Unit resolve_unit(const ast::Unit& unit);

}  // namespace bnm::elaborate
