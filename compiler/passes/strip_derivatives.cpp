#include "compiler/passes/strip_derivatives.h"

#include "compiler/passes/edit.h"

namespace bnm::passes {

using namespace ir;

void strip_derivatives(Module& module) {
  Substitution substitution;
  substitution.apply(*module.main, [&](const Op& op) {
    if (op.code != Code::Derivative && op.code != Code::NoDerivative) return false;
    substitution.bind(op.result(), op.operands.front());
    return true;
  });
}

}  // namespace bnm::passes
