#include "compiler/elaborate/read_element.h"

#include <algorithm>

#include "compiler/ir/rewriter.h"
#include "compiler/support/saved.h"

namespace bnm::elaborate {
namespace {

constexpr std::int64_t kShort = 32;

class Recompute : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

  void rewrite(const ir::Op& op) override {
    if (op.code != ir::Code::Index) {
      Rewriter::rewrite(op);
      return;
    }
    bind(op.result(), read_element(builder_, (*this)[op.operands[0]], (*this)[op.operands[1]]));
  }
};

bool is_short_map(const ir::Value* array) {
  if (array->scalar != ir::Scalar::Int || array->rank() != 1 || !array->is(ir::Code::Loop)) return false;
  const ir::Op& loop = *array->op;
  if (loop.results.size() != 1 || loop.loop.collects != 1 ||
      ir::constant_int(loop.operands[0]).value_or(kShort) >= kShort) {
    return false;
  }
  std::int64_t cost = 0;
  ir::walk(*loop.blocks[0], [&](const ir::Op& op) {
    const bool is_draw = op.code == ir::Code::ToUniform || op.code == ir::Code::ToNormal;
    cost += op.code == ir::Code::Loop || is_draw ? kShort : 1;
  });
  return cost < kShort;
}

}  // namespace

ir::Value* read_element(ir::Builder& builder, ir::Value* array, ir::Value* position) {
  if (!ir::constant_int(position) || !is_short_map(array)) return builder.index(array, position);
  const Saved site(builder.site);
  return Recompute(builder).splice(*array->op->blocks[0], {position})[0];
}

}  // namespace bnm::elaborate
