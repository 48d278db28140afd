// Copies IR through a Builder, which simplifies it on the way. A pass overrides what it changes.
#pragma once

#include <unordered_map>

#include "compiler/ir/builder.h"

namespace bnm::ir {

class Rewriter {
 public:
  explicit Rewriter(Builder& builder);
  virtual ~Rewriter();
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;

  // What an old value has become. One that was never bound stands for itself.
  [[nodiscard]] Value* operator[](Value* old) const;
  [[nodiscard]] Values operator[](std::span<Value* const> old) const;
  void bind(const Value* old, Value* replacement);
  void bind(std::span<Value* const> old, std::span<Value* const> replacements);

  // Rewrites the block's operations into the current block, given its parameters. Gives its yields.
  Values splice(const Block& block, const Values& arguments = {});

  // Emits the replacement of `op` and binds its results. By default, a copy whose blocks are spliced.
  virtual void rewrite(const Op& op);

 protected:
  Builder& builder_;

 private:
  Values copy(const Op& op);
  Block* copy_block(const Block& block, const Values& like);

  struct Replaced;
  std::unique_ptr<Replaced> replaced_;
};

// Splits a loop body's yields, or a loop's results, by kind.
LoopYields split(const LoopForm& form, const Values& values);

}  // namespace bnm::ir
