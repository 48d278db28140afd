// Which elements of a vector each value of a function reads. The function's last two parameters are that
// vector, z, and any other array, x.
#pragma once

#include <set>
#include <unordered_map>

#include "compiler/ir/ir.h"

namespace bnm::elaborate {

struct Reads {
  std::set<const ir::Value*> positions;  // In z. None depends on z or x.
  bool is_wide = false;                  // It may read any element, or it reads a carry.
  bool has_x = false;

  [[nodiscard]] bool has_z() const { return is_wide || !positions.empty(); }
  [[nodiscard]] bool has_any() const { return has_z() || has_x; }
  // Whether both read a few elements, and `other` none but these.
  [[nodiscard]] bool covers(const Reads& other) const;
  void add(const Reads& other);
};

class ElementReads {
 public:
  explicit ElementReads(const ir::Block& function) : function_(function) {}

  Reads of(const ir::Value* value);
  const Reads& of(const ir::Op& op);
  [[nodiscard]] bool is_element(const ir::Op& op) const;

 private:
  Reads find(const ir::Op& op);

  const ir::Block& function_;
  std::unordered_map<const ir::Op*, Reads> known_;
};

}  // namespace bnm::elaborate
