// The manual, for `bnmc doc`.
#pragma once

#include <span>

#include "compiler/driver/manual.h"

namespace bnm::driver {

// The entry and the topic of this name, or with no name a list of the topics. If there is neither, it throws
// a CompileError that offers the nearest names.
std::string look_up(std::span<const Topic> manual, const std::string& name);

// The page docs/stdlib-reference.md.
std::string to_markdown(std::span<const Topic> manual);

}  // namespace bnm::driver
