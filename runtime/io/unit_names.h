// The units that NWB and NetCDF files spell out.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace bnm::io {

// "millivolts" gives "mV". What is not such a name is given back as it is.
inline std::string unit_symbol(std::string_view stated) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Spelling, 7> kPrefixes{{{"", ""},
                                               {"kilo", "k"},
                                               {"centi", "c"},
                                               {"milli", "m"},
                                               {"micro", "u"},
                                               {"nano", "n"},
                                               {"pico", "p"}}};
  constexpr std::array<Spelling, 11> kUnits{{{"second", "s"},
                                             {"minute", "min"},
                                             {"hour", "h"},
                                             {"hertz", "Hz"},
                                             {"volt", "V"},
                                             {"ampere", "A"},
                                             {"siemen", "S"},
                                             {"meter", "m"},
                                             {"metre", "m"},
                                             {"degree", "deg"},
                                             {"radian", "rad"}}};
  const std::string_view singular = stated.substr(0, stated.size() - (stated.ends_with('s') ? 1 : 0));
  for (const auto& [prefix, letter] : kPrefixes) {
    for (const auto& [unit, symbol] : kUnits) {
      if (singular.starts_with(prefix) && singular.substr(prefix.size()) == unit)
        return std::string(letter).append(symbol);
    }
  }
  return std::string(stated);
}

}  // namespace bnm::io
