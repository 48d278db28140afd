// The palette and the colour maps, all of which can be told apart with any common colour blindness.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bnm::figures {

using Colour = std::uint32_t;  // 0xRRGGBB

inline constexpr Colour kInk = 0x1a1a1a;
inline constexpr Colour kGrey = 0x808080;
inline constexpr Colour kWhite = 0xffffff;
inline constexpr int kPaletteSize = 7;

// Okabe and Ito's colours, which repeat after kPaletteSize.
Colour palette(std::int64_t index);
// By its name, or as "#rrggbb".
std::optional<Colour> find_colour(std::string_view name);
std::vector<std::string> colour_names();

// These take a share from 0 to 1. Dark purple to yellow, after viridis; and blue to red through white.
Colour sequential_colour(double share);
Colour diverging_colour(double share);

Colour blend(Colour from, Colour to, double share);

}  // namespace bnm::figures
