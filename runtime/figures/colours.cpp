#include "runtime/figures/colours.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace bnm::figures {
namespace {

struct Named {
  std::string_view name;
  Colour colour;
};

// The palette comes first.
constexpr std::array kNamed{
    Named{"blue", 0x0072b2},   Named{"red", 0xd55e00}, Named{"green", 0x009e73}, Named{"orange", 0xe69f00},
    Named{"purple", 0xcc79a7}, Named{"sky", 0x56b4e9}, Named{"black", kInk},     Named{"yellow", 0xf0e442},
    Named{"grey", kGrey},      Named{"gray", kGrey},   Named{"white", kWhite},
};

Colour along(std::span<const Colour> stops, double share) {
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  return blend(stops[below], stops[below + 1], place - static_cast<double>(below));
}

}  // namespace

Colour palette(std::int64_t index) {
  return kNamed[((index % kPaletteSize) + kPaletteSize) % kPaletteSize].colour;
}

std::optional<Colour> find_colour(std::string_view name) {
  const auto found = std::ranges::find(kNamed, name, &Named::name);
  if (found != kNamed.end()) return found->colour;
  Colour colour = 0;
  const char* end = name.data() + name.size();
  if (name.size() != 7 || name[0] != '#' || std::from_chars(name.data() + 1, end, colour, 16).ptr != end)
    return std::nullopt;
  return colour;
}

std::vector<std::string> colour_names() {
  std::vector<std::string> names;
  for (const Named& named : kNamed) names.emplace_back(named.name);
  return names;
}

Colour sequential_colour(double share) {
  constexpr std::array<Colour, 9> kStops{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                         0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  return along(kStops, share);
}

Colour diverging_colour(double share) {
  constexpr std::array<Colour, 7> kStops{0x0b4a85, 0x3f8cc0, 0xa9cfe5, 0xf7f7f7,
                                         0xf6b597, 0xd25a49, 0x8c1127};
  return along(kStops, share);
}

Colour blend(Colour from, Colour to, double share) {
  Colour mixed = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    const double level = std::lerp((from >> shift) & 0xffU, (to >> shift) & 0xffU, share);
    mixed |= static_cast<Colour>(std::lround(level)) << shift;
  }
  return mixed;
}

}  // namespace bnm::figures
