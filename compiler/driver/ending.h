#pragma once

#include <optional>

#include "compiler/support/diagnostic.h"

namespace bnm::driver {

enum class Status : std::uint8_t { Success, ExpectFailed, BadProgram, RunFailed };

struct Ending {
  Status status = Status::Success;
  std::optional<Diagnostic> failure;
};

// Of the exception that is being handled.
Ending ending_by_exception();

}  // namespace bnm::driver
