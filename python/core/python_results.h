#pragma once

#include <nanobind/nanobind.h>

#include "compiler/driver/results.h"

namespace bnm::python {

// Bytes that are not UTF-8, as a path may have, are replaced.
nanobind::str to_str(std::string_view text);
// As bnmc prints it.
nanobind::str to_str(const Diagnostic& diagnostic);

// The `Outcome` of _core.pyi. Its arrays take over the memory of the columns.
nanobind::tuple to_python(driver::Results results);

}  // namespace bnm::python
