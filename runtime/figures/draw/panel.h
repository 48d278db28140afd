// One panel: its frame, what is in it, and the labels around it.
#pragma once

#include "runtime/figures/draw/legend.h"
#include "runtime/figures/draw/reach.h"

namespace bnm::figures {

class PanelLayout {
 public:
  PanelLayout(const Panel& panel, const Reaches& reaches, double width, double height);

  // Around all that it draws, from the frame's lower left corner.
  [[nodiscard]] Box bounds() const;
  // How far left of the frame the numbers reach. Panels in a column are given the most, to align their
  // labels.
  [[nodiscard]] double numbers_width() const { return numbers_width_; }
  void set_numbers_width(double width) { numbers_width_ = width; }

  // Leaves the label of x to the panel below, if that has the same label and numbers.
  void stand_on(const PanelLayout& below);

  void draw(Plotter& plotter, Point origin) const;

 private:
  struct Placed {
    Text text;
    Point place;
  };

  [[nodiscard]] std::vector<Placed> texts() const;
  [[nodiscard]] Box colour_bar() const;
  [[nodiscard]] double right_edge() const;
  void draw_data(Plotter& plotter, Point origin) const;

  const Panel& panel_;
  Frame frame_;
  std::optional<Scale> colours_;
  double numbers_width_;
  Legend legend_;
  bool has_x_label_ = true;
};

}  // namespace bnm::figures
