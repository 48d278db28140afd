// Heat maps and their colour bars, as images.
#pragma once

#include "runtime/figures/draw/page.h"
#include "runtime/figures/draw/series.h"

namespace bnm::figures {

// The coordinates at which cells meet: halfway between their centres, and as far beyond the outer ones.
Numbers cell_edges(const Numbers& centres, bool is_log);

// It covers the frame. A pixel over many cells shows their mean, and a missing cell is clear, or grey where
// white is a value.
Image paint_heatmap(const Series& map, const Frame& frame, const Panel& panel, const Scale& colours);
Image paint_colour_bar(const Panel& panel);

}  // namespace bnm::figures
