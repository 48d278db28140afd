// The backward pass through sums and products. A value that is not used may be NaN, so its zero adjoint must
// win every product. A test at each one would double the latency. So an adjoint remembers the seeds that it
// comes from, and is set to zero if they all are, only where it meets other seeds or another operation.
#pragma once

#include <map>

#include "compiler/autodiff/adjoints.h"
#include "compiler/autodiff/rules.h"

namespace bnm::autodiff {

class Polynomials {
 public:
  Polynomials(ir::Builder& builder, Adjoints& adjoints, Mode mode)
      : builder_(builder), adjoints_(adjoints), mode_(mode) {}

  static bool includes(ir::Code code);

  // Passes the adjoint of the result on to the operands at these places. `operands` are their new values.
  void pull(const ir::Op& op, const ir::Values& operands, const std::vector<int>& places);

  // Hands what has been found for the value, or for every value, to the Adjoints.
  void flush(ir::Value* value);
  void flush();

 private:
  struct Term {
    ir::Value* value;
    ir::Values seeds;  // In order of id.
    bool needs_test = false;
  };

  ir::Value* tested(const Term& term);
  void add(ir::Value* value, const Term& term);

  ir::Builder& builder_;
  Adjoints& adjoints_;
  Mode mode_;
  std::map<ir::Value*, Term, ById> terms_;
};

}  // namespace bnm::autodiff
