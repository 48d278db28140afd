// Where values lie along an axis, and its ticks.
#pragma once

#include "runtime/figures/figure.h"

namespace bnm::figures {

// The smallest and largest values that an axis must show.
struct Extent {
  double low = kInfinity;
  double high = -kInfinity;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] bool is_empty() const { return low > high; }
};

// What an axis must take in: some values with a margin beyond them, and others exactly.
struct Reach {
  Extent loose;
  Extent exact;
};

struct Tick {
  double place;
  std::string label;
};

class Scale {
 public:
  // `length` is in points. Labels that stand side by side need more room than those one above another.
  // `headroom` of the length is kept free beyond the data.
  Scale(const Axis& axis, const Reach& reach, double length, bool is_horizontal, double headroom = 0);

  // A log axis is linear in these.
  [[nodiscard]] double coordinate(double value) const;
  // In points from the start. NaN if the axis cannot show the value; bounded if it is far outside.
  [[nodiscard]] double place(double value) const { return place_of_coordinate(coordinate(value)); }
  [[nodiscard]] double place_of_coordinate(double coordinate) const;
  // Likewise, but what lies below a log axis is at its foot.
  [[nodiscard]] double place_or_foot(double value) const;

  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }
  // Its two ends, counted in steps between ticks.
  [[nodiscard]] std::pair<double, double> in_steps() const { return {from_ / step_, to_ / step_}; }
  // Where its ticks are: at each step, there and at the multiples of each decade, or by no such rule.
  enum class Rule : std::uint8_t { Steps, Decades, Uneven };
  [[nodiscard]] Rule rule() const;

 private:
  void choose_ends(const Axis& axis, const Reach& reach);
  void tick_evenly(const Axis& axis, double spacing);
  void tick_by_decades();
  void reach_near_ticks(const Axis& axis);
  void add_tick(double coordinate, std::string label);

  bool is_log_;
  double length_;
  double from_ = 0;
  double to_ = 1;
  double step_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace bnm::figures
