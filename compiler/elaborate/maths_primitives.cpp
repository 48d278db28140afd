#include "compiler/elaborate/convert.h"
#include "compiler/elaborate/operators.h"
#include "compiler/elaborate/primitives.h"

namespace bnm::elaborate {
namespace {

using ir::Code;
using Scalars = std::vector<Tensor>;

// A function of scalar numbers of at least this kind, which broadcasts and maps over fields.
Primitive scalar_function(std::string_view parameters, Kind at_least,
                          const std::function<Tensor(const PrimitiveCall&, const Scalars&)>& body) {
  return {parameters, [=](const PrimitiveCall& call) {
            std::vector<Operand> operands;
            for (const Argument& argument : call.named)
              operands.push_back({argument.value, 0, argument.span});
            return elementwise(call.e, operands, [&](const std::vector<Value>& values) {
              Scalars scalars;
              for (const Value& value : values) {
                as_number(call.e, value, fmt::format("the argument of `{}`", call.name));
                scalars.push_back(arithmetic_operand(call.e, value, at_least));
              }
              return body(call, scalars);
            });
          }};
}

std::pair<Tensor, Tensor> comparable(const PrimitiveCall& call, const Scalars& x) {
  return in_common(call.e, x[0], x[1], "compare {0} with {1}", call.named[0].span, call.named[1].span);
}

// A test that missing values may be put to.
Primitive presence_test(bool expected) {
  return {"x", [=](const PrimitiveCall& call) {
            return elementwise(call.e, {{call[0]}}, [&](const std::vector<Value>& x) {
              ir::Value* present = is_present(call.e, as_tensor(call.e, x[0], call.role(0)));
              return plain(expected ? present : call.e.ir.apply(Code::Not, {present}));
            });
          }};
}

// A change of type that keeps the tags.
Primitive retyping(const std::function<Tensor(Elaborator&, Tensor)>& change) {
  return {"x", [=](const PrimitiveCall& call) {
            return map_fields(call.e, {call[0]}, [&](const std::vector<Value>& x) {
              return change(call.e, as_number(call.e, x[0], call.role(0)));
            });
          }};
}

Tensor strip(Elaborator& /*e*/, const Tensor& x) {
  Tensor stripped{.data = x.data, .kind = x.kind, .may_be_missing = x.may_be_missing, .tags = x.tags};
  if (!stripped.tags.empty() && !x.dimension.is_none()) stripped.tags[0].erase("space");
  if (x.dimension.is_none()) stripped.period = x.period;
  trim_tags(stripped);
  return stripped;
}

Tensor fused_multiply_add(const PrimitiveCall& call, const Scalars& x) {
  const Tensor sum = in_common(call.e, product_type(x[0], x[1], x[0].data), x[2], "add {1} to {0}").first;
  return sum.with(call.e.ir.apply(Code::Fma, {x[0].data, x[1].data, x[2].data}));
}

}  // namespace

void add_maths_primitives(Primitives& table) {
  for (const Code code :
       {Code::Exp, Code::Log, Code::Expm1, Code::Log1p, Code::Sin, Code::Cos, Code::Tan, Code::Asin,
        Code::Acos, Code::Atan, Code::Sinh, Code::Cosh, Code::Tanh, Code::Erf, Code::Erfc, Code::Lgamma}) {
    table[code == Code::Lgamma ? "log_gamma" : std::string(ir::describe(code).name)] =
        scalar_function("x", Kind::Real, [=](const PrimitiveCall& call, const Scalars& x) {
          require_plain(call.e, x[0], fmt::format("the argument of `{}`", call.name));
          return plain(call.e.ir.apply(code, {x[0].data}));
        });
  }
  for (const Code code : {Code::Floor, Code::Ceil, Code::Round}) {
    table[std::string(ir::describe(code).name)] = scalar_function(
        "x", Kind::Int,
        [=](const PrimitiveCall& call, const Scalars& x) { return scalar_to_int(call.e, code, x[0]); });
  }
  for (const Code code : {Code::Min, Code::Max}) {
    table[code == Code::Min ? "minimum" : "maximum"] =
        scalar_function("a, b", Kind::Int, [=](const PrimitiveCall& call, const Scalars& x) {
          const auto [a, b] = comparable(call, x);
          return a.with(call.e.ir.apply(code, {a.data, b.data}));
        });
  }
  table["atan2"] = scalar_function("y, x", Kind::Real, [](const PrimitiveCall& call, const Scalars& x) {
    const auto [a, b] = comparable(call, x);
    return plain(call.e.ir.apply(Code::Atan2, {a.data, b.data}));
  });
  table["abs"] = scalar_function("x", Kind::Int, [](const PrimitiveCall& call, const Scalars& x) {
    if (x[0].kind == Kind::Int)
      apply_unary(call.e, ast::Operator::Negate, {x[0]});  // For its overflow check.
    return x[0].with(call.e.ir.apply(Code::Abs, {x[0].data}));
  });
  table["sqrt"] = scalar_function(
      "x", Kind::Real, [](const PrimitiveCall& call, const Scalars& x) { return scalar_sqrt(call.e, x[0]); });
  table["mod"] = scalar_function("a, b", Kind::Int, [](const PrimitiveCall& call, const Scalars& x) {
    return scalar_modulo(call.e, x[0], x[1]);
  });
  table["fma"] = scalar_function("a, b, c", Kind::Real, fused_multiply_add);
  table["present"] = presence_test(true);
  table["isnan"] = presence_test(false);
  table["float"] = retyping([](Elaborator& e, const Tensor& x) { return to_kind(e, x, Kind::Real); });
  table["strip"] = retyping(strip);
  table["unit"] = retyping(
      [](Elaborator& e, const Tensor& x) { return Tensor{.data = e.ir.real(1), .dimension = x.dimension}; });
  table["shown_like"] = {"x, like", [](const PrimitiveCall& call) -> Value {
                           Tensor x = as_number(call.e, call[0], call.role(0));
                           const Tensor like = as_number(call.e, call[1], call.role(1));
                           if (x.dimension == like.dimension)
                             std::tie(x.unit, x.unit_is_declared) =
                                 std::tie(like.unit, like.unit_is_declared);
                           return x;
                         }};
}

}  // namespace bnm::elaborate
