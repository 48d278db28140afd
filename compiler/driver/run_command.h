#pragma once

#include "compiler/driver/command_line.h"

namespace bnm::driver {

// `bnmc run`, alone or as one rank of a job. However the run ends, what it has finished is printed and
// written.
Status run_command(const Command& command, const Options& options);

}  // namespace bnm::driver
