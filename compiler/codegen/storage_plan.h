// Which arrays may be made where they will end up, and when the storage of others is free again.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/ir.h"

namespace bnm::codegen {

struct DirectWrite {
  const ir::Value* source;  // The array whose storage the yield is.
  ir::Values old_rows;      // How the blocks that make `source` read what they are about to replace.
};

struct Replacement {
  const ir::Value* old;
  DirectWrite write;
};

class StoragePlan {
 public:
  // Whether a yield of `body` may be made in its destination, whose old contents the body knows as `old`.
  std::optional<DirectWrite> direct_write(const ir::Block& body, const ir::Value* yield,
                                          const ir::Values& old);

  // The arrays that `loop` can collect in place of ones that it is the last to read, so that they stay in
  // cache.
  std::vector<Replacement> replacements(const ir::Op& loop);

  // For each operation of the main block, the arrays whose storage nothing uses after it.
  std::unordered_map<const ir::Op*, ir::Values> last_uses(const ir::Block& main);

 private:
  using ValueSet = std::unordered_set<const ir::Value*>;

  const ir::Values& arrays_used(const ir::Op& op);
  ir::Values shares_storage_with(const ir::Value* result);
  ValueSet aliases(const ir::Block& block, const ir::Values& arrays, const ir::Value* successor = nullptr);
  const ir::Value* kept_by_one_branch(const ir::Value* result);
  const ir::Values& passed_on(const ir::Value* result);
  std::optional<ir::Values> rows_read(const ir::Op& loop, const ir::Value* array);

  std::unordered_map<const ir::Op*, ir::Values> arrays_used_;
  std::unordered_map<const ir::Value*, ir::Values> passed_on_;
};

}  // namespace bnm::codegen
