// The one way to make IR. It folds constants, simplifies without changing any result, tracks the ranges of
// ints, and reuses an equal operation without blocks that is already in sight.
// It places a scalar operation outside each loop that its operands do not depend on, and constants in the
// main block. Everything else goes at the end of the current block.
#pragma once

#include <memory>
#include <unordered_map>

#include "compiler/ir/ir.h"

namespace bnm::ir {

struct LoopYields {
  Values carries;
  Values collects;
  Values appends;
};

class Builder {
 public:
  // Starts a new main block, which replaces the module's.
  explicit Builder(Module& module);
  ~Builder();

  [[nodiscard]] Module& module() const { return module_; }
  [[nodiscard]] Block* block() const { return current_; }
  int site = 0;     // Given to each new operation.
  int purpose = 0;  // Likewise.

  // Builds in `block` for its lifetime: an enclosing block, or one that no operation owns yet.
  class Inside {
   public:
    Inside(Builder& builder, Block* block) : builder_(builder), outer_(builder.current_) {
      builder.current_ = block;
    }
    ~Inside() { builder_.current_ = outer_; }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;

   private:
    Builder& builder_;
    Block* outer_;
  };

  Value* constant(Scalar scalar, std::int64_t bits);
  Value* real(double value);
  Value* integer(std::int64_t value) { return constant(Scalar::Int, value); }
  Value* boolean(bool value) { return constant(Scalar::Bool, value ? 1 : 0); }

  // A scalar operation.
  Value* apply(Code code, Values operands);

  // What the host passes in a slot. Its operands are its shape. An int input is a size if `is_size`.
  Value* input(int slot, Scalar scalar, Values shape, bool is_size = false);
  // A value whose contents nothing depends on. Its operands are its shape.
  Value* undefined(Scalar scalar, Values shape);
  // Stacks values of one type and shape on a new first axis. `scalar` is for when there are none.
  Value* pack(Scalar scalar, Values elements);
  // array[position] along the first axis. An earlier Check or an enclosing If or Loop keeps it in range.
  Value* index(Value* array, Value* position);
  // The array with array[positions...] replaced. Operands: array, element, positions. In range, as for index.
  Value* update(Value* array, Value* element, const Values& positions);
  // The same contents in storage of their own. Made only by insert_copies, and never reused or removed.
  Value* copy(Value* array);
  // The same elements in another shape of the same total. Operands: array, shape. Both have an axis.
  Value* reshape(Value* array, const Values& shape);
  // a @ b for reals of rank 1 or 2, not both 1.
  Value* product(Value* a, Value* b);
  // A function of runtime/numerics/externs.h. Operands: the arguments, then the result's shape.
  Value* call(std::string name, const Values& arguments, Scalar scalar, const Values& shape,
              bool in_place = false);
  // Stops the run unless `holds`, telling the host the site and the scalars shown. Operands: holds, shown.
  // It lasts as long as its block does, but it alone keeps a Loop or If only if that was made with no
  // results.
  void check(Value* holds, const Values& shown = {});
  // A Check after which the run goes on.
  void warn(Value* holds, const Values& shown = {});
  // Hands values to the host. Only in the main block; outputs keep their order.
  void output(int channel, const Values& values);
  // `value`, with the sum of the rules in place of its own derivative; with no rules, it is a constant.
  // Rule k is a Function block from (the tangent of inputs[k], the result) to a tangent of the result.
  // Their transposes may follow, one for each, from (the adjoint of the result, the result).
  // Operands: value, inputs.
  Value* derivative(Value* value, const Values& inputs, std::vector<Block*> rules);
  // `value`. Differentiating it is the error of its site if any input has a tangent. Operands: value, inputs.
  Value* no_derivative(Value* value, const Values& inputs);

  // A new block within the current one, with a parameter of the type and shape of each of `like`.
  Block* open(Block::Role role, const Values& like = {});
  Block* open_body(Value* count, const Values& firsts);
  // Ends a loop in the current block and gives its results. `form` need only say `conditional` and
  // `is_sweep`. The yields of `merge`, if there is one, are already set.
  Values loop(Block* body, const Values& firsts, const LoopYields& yields, LoopForm form = {},
              Block* merge = nullptr);
  // Ends an If in the current block; the yields of both Branch blocks are already set. Gives one value for
  // each pair of yields, which need not be a result of the If. Sizes that differ become further results.
  Values branch(Value* condition, Block* then, Block* otherwise);

  // [element(i) for i in 0..count]
  Value* map(Value* count, const std::function<Value*(Value*)>& element);
  // An array of this shape with `value` everywhere.
  Value* fill(Value* value, std::span<Value* const> shape);

 private:
  struct Key {
    Code code;
    Scalar scalar;
    std::int64_t bits;
    Values operands;
    std::string name;

    [[nodiscard]] std::uint64_t hash() const;
    [[nodiscard]] bool describes(const Op& op) const;
  };
  struct Made;

  Op* add_op(Code code, Values operands, Block* block);
  Value* add_value(Scalar scalar, Values shape, Op* op, Block* block);
  // The latest operation with this key if it is in sight, and otherwise null, for the caller to set.
  Op*& latest(const Key& key);
  Value* find_or_add(Key key, Values shape, Block* block);
  Block* place(Code code, const Values& operands) const;

  Module& module_;
  Block* current_;
  std::unique_ptr<Made> made_;
};

}  // namespace bnm::ir
