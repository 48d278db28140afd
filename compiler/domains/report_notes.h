// What files and Python need to know of a report besides its values: the names of its axes, and a fit's
// draws.
#pragma once

#include "compiler/elaborate/elaborator.h"

namespace bnm::domains {

// An output whose path starts with one of these, and goes on with the path of what it describes:
//   _binder        the axis along which that field of a sweep is its binder
//   _chain         the chain of each draw
//   _posterior     the draws of a fit's latent variable, and _sample_stats those of its sampler's statistics
//   _points        the same of a weighted fit, whose weights are `_points.weight`
struct Note {
  std::vector<std::string> path;
  elaborate::Tensor tensor;
};

// `value` is what the `report` statement shows.
std::vector<Note> notes_on(elaborate::Elaborator& e, const ast::Statement& report,
                           const elaborate::Value& value);

}  // namespace bnm::domains
