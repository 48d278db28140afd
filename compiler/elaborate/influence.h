// What depends on the parameters of a Function block, by data or by control.
#pragma once

#include <unordered_set>

#include "compiler/ir/ir.h"

namespace bnm::elaborate {

class Influence {
 public:
  explicit Influence(const ir::Block& function);

  [[nodiscard]] bool has(const ir::Value* value) const { return found_.contains(value); }
  [[nodiscard]] bool any(std::span<ir::Value* const> values) const;
  [[nodiscard]] bool sizes_any(const ir::Values& values) const;
  // Whether they choose the branch of an If, or the number of turns of a Loop.
  [[nodiscard]] bool steers(const ir::Op& op) const;

 private:
  void add_if(bool depends, const ir::Value* value);
  void spread(const ir::Op& op);

  std::unordered_set<const ir::Value*> found_;
};

}  // namespace bnm::elaborate
