#include <algorithm>
#include <numeric>

#include "compiler/autodiff/forward.h"
#include "compiler/autodiff/reverse.h"
#include "compiler/elaborate/axes.h"
#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"
#include "compiler/elaborate/primitives.h"
#include "compiler/elaborate/size_limits.h"
#include "compiler/passes/cancel_logs.h"
#include "compiler/passes/estimate.h"
#include "compiler/passes/find_products.h"
#include "compiler/passes/hoist.h"
#include "compiler/passes/prune.h"

namespace bnm::elaborate {
namespace {

using ir::Code;
using TensorMap = std::function<Value(const Tensor&)>;

Value map_tensors(Elaborator& e, const Value& value, std::string_view role, const TensorMap& change) {
  return map_fields(e, {value},
                    [&](const std::vector<Value>& part) { return change(as_number(e, part[0], role)); });
}

// A real of a settled dimension: the derivative of a zero need not be zero.
Tensor as_variable(Elaborator& e, const Tensor& tensor) {
  Tensor variable = arithmetic_operand(e, tensor, Kind::Real);
  variable.fits_any_dimension = false;
  return variable;
}

// f, specialised once at a point, to be pushed forward along any number of directions.
class Linearised {
 public:
  static constexpr std::string_view kPoint = "the point of a derivative";
  static constexpr std::string_view kResult = "what is differentiated";

  Linearised(Elaborator& e, const Value& function, const Value& given) : e_(e) {
    point = map_tensors(e, given, kPoint, [&](const Tensor& x) {
      const Tensor variable = as_variable(e, x);
      inputs.push_back(variable.data);
      return variable;
    });
    block_ = e.ir.open(ir::Block::Role::Function, inputs);
    specialise(function);
    require_within_limits(e);  // A derivative of derivatives grows with no expression in between.
    block_ = passes::cancel_logs(e.ir, *passes::find_products(e.ir, *block_));
    passes::prune_block(e.program.module, *block_);
    passes::hoist_from_searching_maps(e.program.module, *block_);
  }

  // The result and its tangent. A null direction is zero.
  [[nodiscard]] std::pair<Value, Value> along(const ir::Values& directions, bool by_row = false) const {
    const Saved site(e_.ir.site);
    const autodiff::Duals duals = autodiff::push_forward(e_.ir, *block_, {inputs, directions}, by_row);
    const Value value = with_leaves(result, duals.values);
    std::size_t next = 0;
    const Value tangent = map_tensors(e_, value, kResult, [&](const Tensor& y) {
      ir::Value* data = duals.tangents[next];
      next += leaves(y).size();
      return y.with(data != nullptr ? data : e_.ir.fill(e_.ir.real(0), y.data->shape));
    });
    return {value, tangent};
  }

  // The result and its Jacobian, which has the result's fields, then the point's, and the result's axes, then
  // the point's.
  [[nodiscard]] std::pair<Value, Value> value_and_jacobian() const {
    if (!favours_reverse()) return by_columns();
    try {
      return by_rows();
    } catch (const CompileError& error) {
      if (error.diagnostic.code != "no-derivative") throw;
      return by_columns();  // A declared rule may be one that cannot be transposed.
    }
  }

  [[nodiscard]] bool has_inner_checks() const {
    bool found = false;
    ir::walk(*block_,
             [&](const ir::Op& op) { found = found || (op.code == Code::Check && op.block != block_); });
    return found;
  }

  Value point;
  Value result;  // Only its type may be used outside the function.
  ir::Values inputs;

 private:
  void specialise(const Value& function) {
    const ir::Builder::Inside inside(e_.ir, block_);
    const Saved derivatives(e_.context.derivatives, e_.context.derivatives + 1);
    std::size_t next = 0;
    const Value argument = map_tensors(e_, point, kPoint, [&](Tensor x) {
      x.data = block_->parameters[next++];
      return x;
    });
    result = map_tensors(e_, call_with(e_, function, {argument}), kResult, [&](const Tensor& y) {
      const Tensor variable = as_variable(e_, y);
      outputs_.push_back(variable.data);
      return variable;
    });
    block_->yields = leaves(result);
  }

  // A pass forwards gives a column, and a pass backwards a row, at a somewhat higher cost.
  [[nodiscard]] bool favours_reverse() const {
    const auto count = [&](const ir::Values& tensors) {
      double total = 0;
      for (const ir::Value* tensor : tensors) {
        double elements = 1;
        for (const ir::Value* size : tensor->shape)
          elements *= e_.known_size(size) ? static_cast<double>(*e_.known_size(size)) : passes::length(size);
        total += elements;
      }
      return total;
    };
    return count(outputs_) < count(inputs);
  }

  // For each place in an array of this shape, what `along` gives for the array that is 1 there and 0
  // elsewhere.
  Value for_each_unit(const ir::Values& shape, const std::function<Value(ir::Value*)>& along) const {
    return tabulate(e_, shape, [&](const ir::Values& chosen) {
      const Value unit = tabulate(e_, shape, [&](const ir::Values& at) {
        ir::Value* is_chosen =
            e_.ir.apply(Code::Equal, {flat_position(e_, shape, at), flat_position(e_, shape, chosen)});
        return plain(e_.ir.apply(Code::ToReal, {is_chosen}));
      });
      return along(unit.tensor()->data);
    });
  }

  [[nodiscard]] std::pair<Value, Value> by_columns() const {
    const bool is_one_number = inputs.size() == 1 && inputs[0]->rank() == 0;
    const auto [value, tangent] = along(ir::Values(inputs.size(), is_one_number ? e_.ir.real(1) : nullptr));
    std::vector<Value> columns;  // For each tensor of the point, the result's tangents with its axes first.
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      columns.push_back(is_one_number ? tangent : for_each_unit(inputs[k]->shape, [&](ir::Value* unit) {
        ir::Values directions(inputs.size());
        directions[k] = unit;
        return along(directions).second;
      }));
    }
    return {value, map_fields(e_, columns, [&](const std::vector<Value>& by_input) {
              std::size_t next = 0;
              return map_tensors(e_, point, kPoint, [&](const Tensor& x) {
                const Tensor& column = *by_input[next++].tensor();
                std::vector<int> order(column.rank());
                std::iota(order.begin(), order.end(), 0);
                std::ranges::rotate(order, order.begin() + x.rank());
                return Tensor{.data = permute_axes(e_, column, order).data,
                              .dimension = column.dimension / x.dimension};
              });
            })};
  }

  [[nodiscard]] std::pair<Value, Value> by_rows() const {
    const autodiff::Pullback pullback(e_.ir, *block_, inputs, e_.context.derivatives == 0);
    const Value value = with_leaves(result, pullback.values());

    std::size_t place = 0;
    return {value, map_tensors(e_, value, kResult, [&](const Tensor& y) {
              Value rows = for_each_unit(y.data->shape, [&](ir::Value* unit) {
                ir::Values seeds(pullback.values().size());
                seeds[place] = unit;
                const ir::Values gradients = pullback.pull(seeds);
                std::size_t next = 0;
                return map_tensors(e_, point, kPoint, [&](const Tensor& x) {
                  return Tensor{.data = gradients[next++], .dimension = y.dimension / x.dimension};
                });
              });
              place += leaves(y).size();
              return rows;
            })};
  }

  Elaborator& e_;
  ir::Values outputs_;
  ir::Block* block_;
};

Value jvp(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  const Linearised linearised(e, call[0], call[1]);
  ir::Values directions;
  map_fields(e, {linearised.point, call[2]}, [&](const std::vector<Value>& pair) {
    const Tensor& x = *pair[0].tensor();
    const Tensor dx =
        in_common(e, x, arithmetic_operand(e, pair[1], Kind::Real), "move {0} along {1}").second;
    directions.push_back(broadcast_to(e, dx, x.data->shape).tensor()->data);
    return Value{};
  });
  const std::optional<bool> by_row =
      call[3].is_none() ? false : ir::constant_bool(as_condition(e, call[3], call.role(3)));
  if (!by_row)
    e.fail(kNotConstant, "`by_row` of `jvp` must be known at compile time", "write `true` or `false`");
  const auto [value, tangent] = linearised.along(directions, *by_row);
  return Record{{{"value", value}, {"tangent", tangent}}};
}

// A function of x that also hands f any further arguments, as constants.
Primitive derivative_of(const std::function<Value(Elaborator&, const Linearised&)>& take) {
  return {"f", [=](const PrimitiveCall& given) {
            return make_function(
                given.e, "", [take, function = given[0]](Elaborator& e, const Arguments& arguments) {
                  if (arguments.empty())
                    e.fail("arguments", "a derivative needs a point", "write `grad(f)(x)`");
                  const Value of_first = make_function(e, "", [&](Elaborator& inner, const Arguments& x) {
                    Arguments all = arguments;
                    all[0].value = x[0].value;
                    return call(inner, function, all);
                  });
                  return take(e, Linearised(e, of_first, arguments[0].value));
                });
          }};
}

std::pair<Value, Value> value_and_gradient(Elaborator& e, const Linearised& linearised) {
  if (linearised.result.tensor() == nullptr || linearised.result.tensor()->rank() > 0) {
    e.fail("shape-mismatch",
           fmt::format("`grad` needs a function that gives one number, but this gives {}",
                       describe(linearised.result)),
           "use `jacobian`, or `sum` the result");
  }
  return linearised.value_and_jacobian();
}

// The Checks within a loop last only as long as its results are used, and the backward pass may use none. So
// a Check that always holds reads the value.
Value gradient(Elaborator& e, const Linearised& linearised) {
  const auto [value, slope] = value_and_gradient(e, linearised);
  ir::Value* y = value.tensor()->data;
  if (linearised.has_inner_checks()) e.ir.check(e.ir.apply(Code::Not, {e.ir.apply(Code::Less, {y, y})}));
  return slope;
}

// A linear map from changes like `from` to changes like `to`, which may also read the result y.
ir::Block* make_rule(Elaborator& e, const Value& rule, const Tensor& from, const Tensor& to,
                     const Tensor& y) {
  ir::Block* block = e.ir.open(ir::Block::Role::Function, {from.data, y.data});
  const ir::Builder::Inside inside(e.ir, block);
  const Saved derivatives(e.context.derivatives, e.context.derivatives - 1);
  std::vector<Value> arguments{as_variable(e, from.with(block->parameters[0]))};
  if (const ast::Function* syntax = syntax_of(rule); syntax != nullptr && syntax->parameters.size() > 1) {
    arguments.emplace_back(y.with(block->parameters[1]));
  }
  const Tensor change = arithmetic_operand(e, call_with(e, rule, arguments), Kind::Real);
  in_common(e, to, change, "declare that a change in {0} is {1}");
  block->yields = {broadcast_to(e, change, to.data->shape).tensor()->data};
  return block;
}

// The type of the derivative of a plain number with respect to x.
Tensor adjoint_of(const Tensor& x) { return {.data = x.data, .dimension = Dimension{} / x.dimension}; }

Value with_derivative(const PrimitiveCall& call) {
  Elaborator& e = call.e;
  if (call.rest.size() % 2 != 0) {
    e.fail("arguments", "`with_derivative` needs a rule for each argument",
           "write `with_derivative(y, x, dx => slope * dx)`");
  }
  Tensor y = to_kind(e, as_number(e, call[0], call.role(0)), Kind::Real);
  if (e.context.derivatives == 0) return y;
  ir::Values inputs;
  std::vector<ir::Block*> rules;
  std::vector<ir::Block*> transposes;
  for (std::size_t k = 0; k < call.rest.size(); k += 2) {
    const Tensor& x = as_number(e, call.rest[k].value, "an argument with a declared derivative");
    if (x.kind != Kind::Real || x.data->is(Code::Constant)) continue;
    inputs.push_back(x.data);
    const Value& rule = call.rest[k + 1].value;
    const bool is_pair = rule.record() != nullptr;
    rules.push_back(make_rule(e, is_pair ? field_of(e, rule, "forward") : rule, x, y, y));
    if (is_pair)
      transposes.push_back(make_rule(e, field_of(e, rule, "reverse"), adjoint_of(y), adjoint_of(x), y));
  }
  if (transposes.size() == rules.size()) rules.insert(rules.end(), transposes.begin(), transposes.end());
  y.data = e.ir.derivative(y.data, inputs, std::move(rules));
  return y;
}

}  // namespace

void add_derivative_primitives(Primitives& table) {
  table["jvp"] = {"f, x, dx, by_row?", jvp};
  table["with_derivative"] = {"y, ...", with_derivative};
  table["grad"] = derivative_of(gradient);
  table["jacobian"] = derivative_of(
      [](Elaborator&, const Linearised& linearised) { return linearised.value_and_jacobian().second; });
  table["value_grad"] = derivative_of([](Elaborator& e, const Linearised& linearised) {
    const auto [value, gradient] = value_and_gradient(e, linearised);
    return Record{{{"value", value}, {"grad", gradient}}};
  });
}

}  // namespace bnm::elaborate
