// How the values of a function depend on one of them, the source.
#pragma once

#include <unordered_map>

#include "compiler/ir/ir.h"

namespace bnm::dynamics {

enum class Order : std::uint8_t {
  Constant,
  Varying,  // It depends on the varying parameters, and not on the source.
  Linear,   // The source times constants, plus what does not depend on it.
  Other,
};

struct Form {
  Order order = Order::Constant;
  // Of a Linear value: whether its element [a, b] reads the source's [path..., a, b] and no other.
  bool is_aligned = true;
  ir::Values path{};

  bool operator==(const Form&) const = default;
};

// It may say Other where less is true.
class Linearity {
 public:
  Linearity(const ir::Block& function, const ir::Value* source, const ir::Values& varying);

  [[nodiscard]] Form of(const ir::Value* value) const;

 private:
  void visit(const ir::Block& block);
  void visit_loop(const ir::Op& loop);
  [[nodiscard]] Form of_result(const ir::Op& op) const;

  const ir::Value* source_;
  std::unordered_map<const ir::Value*, Form> forms_;
};

}  // namespace bnm::dynamics
