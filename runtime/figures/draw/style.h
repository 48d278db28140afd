// Sizes in points, chosen so that one panel fills a column of a journal's page.
#pragma once

namespace bnm::figures {

inline constexpr double kTickSize = 7.5;
inline constexpr double kLabelSize = 8.5;
inline constexpr double kTitleSize = 9;
inline constexpr double kGap = 3;

inline constexpr double kFrameWidth = 190;
inline constexpr double kFrameHeight = 135;
inline constexpr double kTraceWidth = 380;
inline constexpr double kTraceHeight = 95;

}  // namespace bnm::figures
