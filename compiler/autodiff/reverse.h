// Reverse-mode derivatives.
#pragma once

#include <memory>

#include "compiler/ir/builder.h"

namespace bnm::autodiff {

// A Function block of reals, as for push_forward, run forwards once to be run backwards any number of times.
// Both passes throw a CompileError on reaching an operation that has no derivative.
class Pullback {
 public:
  // Emits the forward pass. With `is_final`, what is emitted is faster but must not be differentiated again.
  Pullback(ir::Builder& builder, const ir::Block& function, const ir::Values& arguments, bool is_final);
  ~Pullback();
  Pullback(const Pullback&) = delete;
  Pullback& operator=(const Pullback&) = delete;

  [[nodiscard]] const ir::Values& values() const { return values_; }

  // Emits the gradient of the sum of seed * value over all values, for each argument. A null seed is zero.
  // Of the function's Checks, it repeats only those that keep positions and sizes in range.
  [[nodiscard]] ir::Values pull(const ir::Values& seeds) const;

 private:
  class Reverse;
  std::unique_ptr<Reverse> reverse_;
  ir::Values values_;
};

}  // namespace bnm::autodiff
