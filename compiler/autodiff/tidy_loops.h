// Once a loop has been differentiated, it is too late for two things, so some passes run first.
#pragma once

#include "compiler/ir/builder.h"

namespace bnm::autodiff {

// A copy of a Function block. What is the same in every turn has left each loop, so that its adjoint is
// summed first and pulled back once. With `joins_readers`, what reads the rows of a long loop has joined that
// loop, so that neither the rows nor their adjoints need be stored.
ir::Block* tidy_loops(ir::Builder& builder, const ir::Block& function, bool joins_readers);

}  // namespace bnm::autodiff
