#include "compiler/passes/number_sites.h"

namespace bnm::passes {

void number_sites(ir::Module& module) {
  std::vector<ir::Site> kept{ir::Site{}};
  std::vector<int> numbers(module.sites.size());
  ir::walk(*module.main, [&](ir::Op& op) {
    if (op.site == 0 || ir::is_scalar(op.code) || op.code == ir::Code::Constant) {
      op.site = 0;
      return;
    }
    int& number = numbers[op.site];
    if (number == 0) {
      number = static_cast<int>(kept.size());
      kept.push_back(std::move(module.sites[op.site]));
    }
    op.site = number;
  });
  module.sites = std::move(kept);
}

}  // namespace bnm::passes
