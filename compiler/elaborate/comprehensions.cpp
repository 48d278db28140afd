#include "compiler/elaborate/comprehensions.h"

#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/draw_tags.h"
#include "compiler/elaborate/expressions.h"
#include "compiler/elaborate/lists.h"
#include "compiler/elaborate/operators.h"

namespace bnm::elaborate {
namespace {

using ir::Code;

// An array within its own definition. `order` holds each element's turn, and `turn` is the present one.
class Unfinished : public Object {
 public:
  Unfinished(const Elaborator& e, std::string name, Value so_far, Value turns, ir::Value* present)
      : Object(e), array(std::move(so_far)), order(std::move(turns)), turn(present), name_(std::move(name)) {}
  [[nodiscard]] std::string kind() const override { return "unfinished array"; }
  [[nodiscard]] std::string name() const override { return name_; }

  Value array;
  Value order;
  ir::Value* turn;

 private:
  std::string name_;
};

Value nest(Elaborator& e, std::span<const ast::Binder> binders, const Scope& scope,
           const ElementRule& element) {
  if (binders.empty()) return element(scope);
  const Sequence sequence = evaluate_sequence(e, binders[0], scope);
  const Element row = [&e, binders, scope, element, sequence](ir::Value* position) {
    return nest(e, binders.subspan(1), scope.with(binders[0].name, sequence.at(position)), element);
  };
  const std::size_t first_read = e.row_reads.size();
  const Value rows =
      sequence.is_unrolled ? collect_unrolled(e, sequence.count, row) : collect(e, sequence.count, row);
  return with_tags_of_rows_read(e, with_draw_tags(rows, sequence.values), sequence.count, first_read);
}

class Recurrence {
 public:
  Recurrence(Elaborator& e, const std::string& name, std::span<const ast::Binder> binders, const Scope& scope,
             const ElementRule& element)
      : e_(e), name_(name), binders_(binders), scope_(scope), element_(element) {
    for (const ast::Binder& binder : binders) {
      sequences_.push_back(evaluate_sequence(e, binder, scope));
      shape_.push_back(sequences_.back().count);
    }
    order_ = tabulate(e, shape_, [&](const ir::Values& at) { return plain(flat_position(e, shape_, at)); });
  }

  Value run() { return fill_in(repeat(e_, zero_element(), shape_), {}); }

 private:
  [[nodiscard]] Value element_with(const Value& so_far, const ir::Values& positions) const {
    Scope scope = scope_.with(
        name_, std::make_shared<Unfinished>(e_, name_, so_far, order_, flat_position(e_, shape_, positions)));
    for (std::size_t k = 0; k < binders_.size(); ++k)
      scope = scope.with(binders_[k].name, sequences_[k].at(positions[k]));
    return element_(scope);
  }

  // Zeros of the type of the first element, which reads no other. Nothing of it is run.
  [[nodiscard]] Value zero_element() const {
    Value first;
    {
      const ir::Builder::Inside unused(e_.ir, e_.ir.open(ir::Block::Role::Branch));
      const Tensor zero{.data = e_.ir.integer(0), .kind = Kind::Int, .fits_any_dimension = true};
      first = element_with(repeat(e_, zero, shape_), ir::Values(shape_.size(), zero.data));
    }
    return widen(e_, Unset{}, first, "the elements of an array");
  }

  [[nodiscard]] Value fill_in(const Value& so_far, const ir::Values& positions) const {
    if (positions.size() == shape_.size()) {
      Subscripts here;
      for (ir::Value* position : positions) here.push_back({.first = plain(position)});
      return replace(e_, so_far, here, element_with(so_far, positions));
    }
    return iterate(e_, {.count = shape_[positions.size()],
                        .first = so_far,
                        .step =
                            [&](ir::Value* position, const Value& state) {
                              ir::Values deeper = positions;
                              deeper.push_back(position);
                              return fill_in(state, deeper);
                            },
                        .what = "the elements of an array"});
  }

  Elaborator& e_;
  const std::string& name_;
  std::span<const ast::Binder> binders_;
  const Scope& scope_;
  const ElementRule& element_;
  std::vector<Sequence> sequences_;
  ir::Values shape_;
  Value order_;
};

}  // namespace

Sequence evaluate_sequence(Elaborator& e, const ast::Binder& binder, const Scope& scope) {
  const Elaborator::At at(e, binder.values->span);
  const auto* written = binder.values->as<ast::Binary>();
  if (written != nullptr && written->op == ast::Operator::Range) {
    const Value first = evaluate(e, *written->left, scope);
    const IntRange range = make_range(e, first, evaluate(e, *written->right, scope));
    return {range.count,
            [&e, range](ir::Value* k) { return plain(e.ir.apply(Code::Add, {k, range.first})); }};
  }
  const Value values = evaluate(e, *binder.values, scope);
  return {length_of(e, values, fmt::format("what `{}` runs through", binder.name)),
          [&e, values](ir::Value* k) { return element_at(e, values, k); },
          is_written_out(values) || (kind_of(values) == "string" && values.tensor()->data->is(Code::Pack)),
          values};
}

Value evaluate_comprehension(Elaborator& e, const ast::Comprehension& comprehension, const Scope& scope) {
  const auto rule = [&e](const ast::Expr& expr) {
    return [&e, &expr](const Scope& inner) { return evaluate(e, expr, inner); };
  };
  if (!comprehension.filter) return nest(e, comprehension.binders, scope, rule(*comprehension.element));
  if (comprehension.binders.size() > 1) {
    e.fail("shape-mismatch", "a comprehension with `if` takes one range",
           "build the whole array, then apply a mask");
  }
  const ast::Binder& binder = comprehension.binders[0];
  const Sequence all = evaluate_sequence(e, binder, scope);
  const Value mask = collect(e, all.count, [&](ir::Value* k) {
    return plain(as_condition(e, evaluate(e, *comprehension.filter, scope.with(binder.name, all.at(k))),
                              "a condition"));
  });
  ir::Value* kept = call_standard(e, "nonzero", {mask}).tensor()->data;
  const std::size_t first_read = e.row_reads.size();
  const Value rows =
      collect(e, kept->shape[0],
              [&e, &binder, scope, all, kept, element = rule(*comprehension.element)](ir::Value* k) {
                ir::Value* position = e.ir.index(kept, k);
                note_row_read(e, all.values, position, {});
                return element(scope.with(binder.name, all.at(position)));
              });
  return with_tags_of_rows_read(e, rows, kept->shape[0], first_read);
}

Value define_by_elements(Elaborator& e, const std::string& name, std::span<const ast::Binder> binders,
                         const Scope& scope, const ElementRule& element, bool uses_itself) {
  return uses_itself ? Recurrence(e, name, binders, scope, element).run() : nest(e, binders, scope, element);
}

Value select_defined(Elaborator& e, const Value& array, const Subscripts& subscripts) {
  const auto* unfinished = dynamic_cast<const Unfinished*>(array.object());
  if (unfinished == nullptr) return select(e, array, subscripts);
  const auto axes = std::min(std::ssize(subscripts), std::ssize(shape_of(unfinished->order)));
  const Value turns = select(e, unfinished->order, {subscripts.begin(), subscripts.begin() + axes});
  for_each_element(e, turns.tensor()->data, [&](ir::Value* turn) {
    e.check(e.ir.apply(Code::Less, {turn, unfinished->turn}), "index-out-of-range",
            fmt::format("this reads an element of `{}` that is not defined yet", unfinished->name()),
            "an element may use only earlier ones, as in `if i == 0 then first else x[i - 1] + 1`");
  });
  return select(e, unfinished->array, subscripts);
}

}  // namespace bnm::elaborate
