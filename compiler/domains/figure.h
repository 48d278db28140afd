// `plot`: hands the layers of each panel to the host.
#pragma once

#include "compiler/domains/members.h"

namespace bnm::domains {

// Fills in a channel's layers and columns, and gives the values of its output. If no figure is to be drawn,
// the panels are only checked.
ir::Values lay_out_plot(Elaborator& e, const Value& value, Span written, elaborate::Channel& channel);

}  // namespace bnm::domains
