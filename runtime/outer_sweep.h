// Runs the sweeps whose chunks are shared among ranks, and saved for a run that resumes.
#pragma once

#include "runtime/wave.h"

namespace bnm::runtime {

// The sweep is the context's latest. Every rank is left with all the chunks that the wave has reached.
void run_outer_sweep(Context& context, Wave& wave);

}  // namespace bnm::runtime
