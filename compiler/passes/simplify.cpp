#include "compiler/passes/simplify.h"

#include "compiler/passes/rebuild.h"

namespace bnm::passes {

void simplify(ir::Module& module) { rebuild<ir::Rewriter>(module); }

}  // namespace bnm::passes
