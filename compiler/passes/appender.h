#pragma once

#include <functional>
#include <vector>

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Adds operations to the end of a block that is being edited. Unlike the Builder, it simplifies nothing.
class Appender {
 public:
  Appender(ir::Module& module, ir::Block* block, int site) : module_(module), block_(block), site_(site) {}

  [[nodiscard]] ir::Block* block() const { return block_; }

  ir::Op* add(ir::Code code, ir::Values operands);
  ir::Value* add(ir::Code code, ir::Values operands, ir::Scalar scalar, ir::Values shape = {});
  // A scalar operation.
  ir::Value* apply(ir::Code code, ir::Values operands);
  ir::Value* constant(ir::Scalar scalar, std::int64_t bits);
  ir::Value* integer(std::int64_t value) { return constant(ir::Scalar::Int, value); }
  ir::Value* index(ir::Value* array, ir::Value* position);

  using Part = std::function<ir::Values(Appender&)>;
  // The results of an If, whose branches must give values of the same shapes.
  ir::Values branch(ir::Value* condition, const Part& then, const Part& otherwise);

  // Gives the users of a result what `compute` makes of it, which must be the result of a new operation.
  void redefine(ir::Value* result, const std::function<ir::Value*(ir::Value* old)>& compute);

 private:
  ir::Module& module_;
  ir::Block* block_;
  int site_;
};

}  // namespace bnm::passes
