// Ctrl-C, and the signals with which a scheduler ends a job.
#pragma once

namespace bnm::driver {

// From now on they are only noted, so that a run can keep what it has finished. One that comes a second or
// more after the first ends the process at once. Those that were ignored, as under `nohup`, stay so.
void catch_signals();

// The first of them that has come, or 0.
int caught_signal();

// As if it had not been caught, so that a shell's loop of runs stops too.
[[noreturn]] void die_by(int signal);

}  // namespace bnm::driver
