#include "runtime/figures/draw/scale.h"

#include <fmt/format.h>

#include "runtime/figures/draw/page.h"
#include "runtime/figures/draw/style.h"

namespace bnm::figures {
namespace {

constexpr double kLargest = 2e307;  // So that no difference overflows.
constexpr double kSmallest = 1e-300;
constexpr double kShortLog = 0.6;  // A log axis of fewer decades has evenly spaced values at its ticks.
constexpr double kSlack = 1e-6;

std::string with_minus(std::string number) { return number[0] == '-' ? number.replace(0, 1, "−") : number; }

std::string power_of_ten(int exponent) {
  constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = exponent < 0 ? "10⁻" : "10";
  for (const char digit : std::to_string(std::abs(exponent))) text += kRaised.at(digit - '0');
  return text;
}

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-9)); }

// To the digit of `step`, and with a power of ten if `largest` is far from 1.
std::string number_label(double value, double step, double largest) {
  if (value == 0) return "0";
  const int power = largest >= 1e6 || largest < 1e-3 ? exponent_of(largest) : 0;
  const std::string digits =
      with_minus(fmt::format("{:.{}f}", value / std::pow(10, power), std::max(0, power - exponent_of(step))));
  return power == 0 ? digits : digits + "×" + power_of_ten(power);
}

// The first of 1, 2, 5, 10, ..., or of the usual parts of a turn, that is at least `least`.
double round_step(double least, bool is_degrees) {
  if (is_degrees && least > 10) {
    for (const double step : {15, 30, 45, 90, 180, 360}) {
      if (step >= least) return step;
    }
  }
  const double decade = std::pow(10, exponent_of(least));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= least * (1 - kSlack)) return factor * decade;
  }
  return 10 * decade;
}

}  // namespace

Scale::Scale(const Axis& axis, const Reach& reach, double length, bool is_horizontal, double headroom)
    : is_log_(axis.is_log), length_(length) {
  choose_ends(axis, reach);
  to_ += (to_ - from_) * headroom / (length - headroom);
  if (is_log_ && std::abs(to_ - from_) > kShortLog) {
    tick_by_decades();
    return;
  }
  const bool is_named = !axis.categories.empty();
  const auto crowded = [&] {
    const double room = std::abs(ticks_[1].place - ticks_[0].place) - kTickSize;
    return std::ranges::any_of(ticks_,
                               [&](const Tick& tick) { return width_of(tick.label, kTickSize) > room; });
  };
  const double usual = std::min(is_horizontal ? 30.0 : 20.0, length_ / 4.5);
  tick_evenly(axis, is_named ? 1.2 * kTickSize : usual);
  for (double spacing = usual; is_horizontal && !is_named && ticks_.size() > 2 && crowded();)
    tick_evenly(axis, spacing *= 1.2);
}

// An end that follows the data moves to a tick just beyond it, so that 0 to 359 deg shows 360.
void Scale::reach_near_ticks(const Axis& axis) {
  if (from_ > to_ || !axis.categories.empty()) return;
  const double near = 0.012 * (to_ - from_);
  const double below = std::floor((from_ / step_) + kSlack) * step_;
  const double above = std::ceil((to_ / step_) - kSlack) * step_;
  if (!std::isfinite(axis.limits[0]) && from_ - below < near) from_ = below;
  if (!std::isfinite(axis.limits[1]) && above - to_ < near) to_ = above;
}

void Scale::choose_ends(const Axis& axis, const Reach& reach) {
  constexpr double kMargin = 0.04;
  const auto [first, second] = axis.limits;
  const bool is_reversed = first > second;
  const double lowest = coordinate(is_reversed ? second : first);
  const double highest = coordinate(is_reversed ? first : second);

  Extent all = reach.exact;
  if (!reach.loose.is_empty())
    all = {std::min(all.low, reach.loose.low), std::max(all.high, reach.loose.high)};
  all = all.is_empty() ? Extent{0, 1} : Extent{coordinate(all.low), coordinate(all.high)};
  const double margin =
      kMargin * ((std::isnan(highest) ? all.high : highest) - (std::isnan(lowest) ? all.low : lowest));
  if (!reach.loose.is_empty()) {
    if (reach.loose.low < reach.exact.low) all.low -= margin;
    if (reach.loose.high > reach.exact.high) all.high += margin;
  }
  from_ = std::isnan(lowest) ? all.low : lowest;
  to_ = std::isnan(highest) ? all.high : highest;
  const double size = std::max(std::abs(from_), std::abs(to_));
  if (to_ - from_ <= std::max(1e-12 * size, kSmallest)) {
    // One value, or data wholly beyond a limit.
    const double centre = std::isnan(highest) ? from_ : to_;
    const bool by_ones = is_log_ || axis.is_whole || std::abs(centre) < 10 * kSmallest;
    const double half = by_ones ? std::max(1.0, 1e-9 * size) : 0.1 * std::abs(centre);
    from_ = std::isnan(lowest) || !std::isnan(highest) ? centre - half : centre;
    to_ = std::isnan(highest) || !std::isnan(lowest) ? centre + half : centre;
  }
  if (is_reversed || (axis.runs_down && std::isnan(lowest) && std::isnan(highest))) std::swap(from_, to_);
}

void Scale::tick_evenly(const Axis& axis, double spacing) {
  const auto value_at = [&](double end) { return is_log_ ? std::pow(10, end) : end; };
  const double range = std::abs(value_at(to_) - value_at(from_));
  step_ = round_step(range * (spacing / length_), axis.is_degrees);
  if (axis.is_whole && range >= 1) step_ = std::max(step_, 1.0);
  if (!axis.is_filled && !is_log_) reach_near_ticks(axis);
  const auto [low, high] = std::minmax({value_at(from_), value_at(to_)});
  ticks_.clear();
  const std::int64_t last = std::llround(std::floor((high / step_) + kSlack));
  for (std::int64_t k = std::llround(std::ceil((low / step_) - kSlack)); k <= last; ++k) {
    const double value = static_cast<double>(k) * step_;
    if (axis.categories.empty()) {
      add_tick(coordinate(value), number_label(value, step_, std::max(-low, high)));
    } else if (value >= 0 && value < static_cast<double>(axis.categories.size()) &&
               value == std::floor(value)) {
      add_tick(value, axis.categories[static_cast<std::size_t>(value)]);
    }
  }
}

// Labels the decades; on a short axis also 2 and 5 times each or further multiples.
void Scale::tick_by_decades() {
  constexpr double kSpacing = 22;
  const auto [low, high] = std::minmax(from_, to_);
  step_ = std::max(1.0, round_step((high - low) * kSpacing / length_, false));
  const bool is_plain = low > -3.5 && high < 4.5;
  const auto label = [&](int multiple, int decade) {
    const double unit = std::pow(10, decade);
    if (is_plain) return number_label(multiple * unit, unit, 1);
    return (multiple == 1 ? "" : fmt::format("{}×", multiple)) + power_of_ten(decade);
  };
  for (const std::vector<int>& multiples : {std::vector{1}, {1, 2, 5}, {1, 2, 3, 4, 6}}) {
    ticks_.clear();
    for (int decade = static_cast<int>(std::floor(low / step_) * step_); decade <= high + kSlack;
         decade += static_cast<int>(step_)) {
      for (const int multiple : multiples) {
        const double at = decade + std::log10(multiple);
        if (at >= low - kSlack && at <= high + kSlack) add_tick(at, label(multiple, decade));
      }
    }
    if (ticks_.size() >= 3 || (ticks_.size() == 2 && high - low > 1.7) || step_ > 1) return;
  }
}

void Scale::add_tick(double coordinate, std::string label) {
  ticks_.push_back({place_of_coordinate(coordinate), std::move(label)});
}

Scale::Rule Scale::rule() const {
  if (is_log_ && std::abs(to_ - from_) <= kShortLog) return Rule::Uneven;
  return is_log_ && step_ == 1 ? Rule::Decades : Rule::Steps;
}

double Scale::coordinate(double value) const {
  if (!std::isfinite(value) || (is_log_ && value <= 0)) return std::nan("");
  return is_log_ ? std::log10(std::clamp(value, kSmallest, kLargest))
                 : std::clamp(value, -kLargest, kLargest);
}

double Scale::place_of_coordinate(double coordinate) const {
  constexpr double kFarthest = 1000;  // In lengths of the axis. PLplot's own coordinates are ints.
  return length_ * std::clamp((coordinate - from_) / (to_ - from_), -kFarthest, kFarthest);
}

double Scale::place_or_foot(double value) const {
  return is_log_ && value <= 0 ? place_of_coordinate(std::min(from_, to_)) : place(value);
}

}  // namespace bnm::figures
