#include "compiler/ir/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/ir/evaluate.h"

namespace bnm::ir {
namespace {

using enum Code;

bool is_scalar_of(const Value* value, Scalar scalar) { return value->rank() == 0 && value->scalar == scalar; }

// Whether `whole`, less its first `axes`, has the type of `part`.
bool fits(const Value* whole, const Value* part, int axes = 0) {
  return whole->scalar == part->scalar && whole->rank() == part->rank() + axes;
}

bool all_fit(std::span<Value* const> a, std::span<Value* const> b) {
  return std::ranges::equal(a, b, [](const Value* x, const Value* y) { return fits(x, y); });
}

bool takes(Code code, Scalar scalar) {
  switch (code) {
    case Equal:
    case NotEqual:
    case Select:
      return true;
    case And:
    case Or:
    case Not:
      return scalar == Scalar::Bool;
    case Add:
    case Subtract:
    case Multiply:
    case Negate:
    case Abs:
    case Min:
    case Max:
    case Less:
    case LessEqual:
      return scalar != Scalar::Bool;
    case FloorDivide:
    case Modulo:
    case AddOverflows:
    case SubtractOverflows:
    case MultiplyOverflows:
    case Xor:
    case Mix:
    case ToNormal:
    case ToUniform:
      return scalar == Scalar::Int;
    case ToReal:
      return scalar != Scalar::Real;
    case ToInt:
      return scalar != Scalar::Int;
    default:
      return scalar == Scalar::Real;
  }
}

class Verifier {
 public:
  explicit Verifier(const Module& module) : in_sight_(module.values.size()) {}

  void block(const Block& checked) {
    define(checked.parameters, checked);
    for (const Op* op : checked.ops) {
      current_ = op;
      expect(op->block == &checked, "is in another block than it says");
      use(op->operands);
      for (const Block* inner : op->blocks) {
        expect(inner->owner == op && inner->parent == &checked && inner->depth == checked.depth + 1,
               "has a block with wrong links");
        block(*inner);
        current_ = op;
      }
      define(op->results, checked);
      types(*op);
    }
    use(checked.yields);
    for (const Value* parameter : checked.parameters) in_sight_[parameter->id] = false;
    for (const Op* op : checked.ops) {
      for (const Value* result : op->results) in_sight_[result->id] = false;
    }
  }

 private:
  void expect(bool holds, std::string_view fault) const {
    if (holds) return;
    throw InternalError(
        fmt::format("invalid IR: `{}` of site {} {}", describe(current_->code).name, current_->site, fault));
  }

  void use(const Values& values) const {
    for (const Value* value : values) expect(in_sight_[value->id], "uses a value that is out of sight");
  }

  void define(const Values& values, const Block& home) {
    for (const Value* value : values) {
      expect(value->block == &home, "has a value in another block than it says");
      in_sight_[value->id] = true;
    }
    for (const Value* value : values) {
      for (const Value* size : value->shape) {
        expect(in_sight_[size->id] && is_scalar_of(size, Scalar::Int), "has a size that is out of sight");
      }
    }
  }

  void types(const Op& op) const {
    const Values& in = op.operands;
    const int arity = describe(op.code).operands;
    const bool has_panels = op.code == Product && std::ssize(in) == arity + 1;  // From cut_matrices.
    expect(arity < 0 || arity == std::ssize(in) || has_panels, "has the wrong number of operands");
    expect(is_scalar(op.code) ? scalar_is_typed(op) : other_is_typed(op), "is ill typed");
  }

  static bool scalar_is_typed(const Op& op) {
    const Scalar common = op.operands.back()->scalar;
    const auto rest = std::span(op.operands).subspan(op.code == Select ? 1 : 0);
    return takes(op.code, common) && is_scalar_of(op.result(), result_type(op.code, op.operands)) &&
           (op.code != Select || is_scalar_of(op.operands[0], Scalar::Bool)) &&
           std::ranges::all_of(rest, [&](const Value* operand) { return is_scalar_of(operand, common); });
  }

  static bool other_is_typed(const Op& op) {
    const Values& in = op.operands;
    switch (op.code) {
      case Pack:
        return std::ranges::all_of(in, [&](const Value* row) { return fits(op.result(), row, 1); });
      case Index:
        return fits(in[0], op.result(), 1) && is_scalar_of(in[1], Scalar::Int);
      case Update:
        return in.size() > 2 && fits(in[0], in[1], static_cast<int>(in.size()) - 2);
      case Extern:
        return !op.is_in_place() || (op.result()->rank() > 0 && fits(in[0], op.result()));
      case Copy:
      case Derivative:
      case NoDerivative:
        return fits(in[0], op.result());
      case Reshape:
        return in[0]->rank() > 0 && op.result()->rank() > 0;
      case Product:
        return op.result()->rank() > 0 && std::ranges::all_of(in, [](const Value* factor) {
                 return factor->scalar == Scalar::Real && (factor->rank() == 1 || factor->rank() == 2);
               });
      case Check:
        return is_scalar_of(in[0], Scalar::Bool) &&
               std::ranges::all_of(in, [](const Value* shown) { return shown->rank() == 0; });
      case Output:
        return op.block->role == Block::Role::Main;
      case If:
        return is_scalar_of(in[0], Scalar::Bool) && all_fit(op.blocks[0]->yields, op.results) &&
               all_fit(op.blocks[1]->yields, op.results);
      case Loop:
        return loop_is_typed(op);
      default:
        return true;
    }
  }

  static bool loop_is_typed(const Op& op) {
    const LoopForm& form = op.loop;
    const Block& body = *op.blocks[0];
    const int yields = form.carries + form.collects + form.appends;
    if (std::ssize(body.yields) != yields || std::ssize(op.results) != yields + form.appends) return false;
    for (int k = 0; k < yields; ++k) {
      const bool collected = k >= form.carries && k < form.carries + form.collects;
      if (!fits(op.results[k], body.yields[k], collected ? 1 : 0)) return false;
    }
    const auto firsts = std::span(op.operands).subspan(1);
    if (op.blocks.size() > 1 && (form.conditional || !all_fit(op.blocks[1]->yields, firsts))) return false;
    if (form.conditional && (form.carries != yields || !is_scalar_of(firsts[0], Scalar::Bool))) return false;
    return body.count == op.operands[0] && is_scalar_of(body.count, Scalar::Int) &&
           all_fit(body.parameters, op.operands) &&
           all_fit(std::span(op.results).first(form.carries), firsts);
  }

  std::vector<bool> in_sight_;
  const Op* current_ = nullptr;
};

}  // namespace

void verify(const Module& module) { Verifier(module).block(*module.main); }

}  // namespace bnm::ir
