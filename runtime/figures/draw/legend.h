// The labels of a panel's series, placed where they hide no data.
#pragma once

#include "runtime/figures/draw/plotter.h"
#include "runtime/figures/draw/series.h"

namespace bnm::figures {

class Legend {
 public:
  // If the frame has no free place, the legend stands to the right of `outside`.
  Legend(const Panel& panel, const Frame& frame, double outside);

  // Empty if no series has a label.
  [[nodiscard]] const Box& box() const { return box_; }
  void draw(Plotter& plotter) const;

 private:
  // Series with one label share a row.
  std::vector<std::vector<const Series*>> rows_;
  Box box_;
};

}  // namespace bnm::figures
