// What the externs on real scalars share: their calling convention, and how they use Boost.Math.
#pragma once

#include <array>
#include <boost/math/policies/policy.hpp>
#include <cmath>
#include <tuple>

#include "runtime/numerics/extern_topics.h"

namespace bnm::runtime {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Errors come back as NaN or infinity, and doubles are not widened to long double.
using MathPolicy = boost::math::policies::policy<
    boost::math::policies::domain_error<boost::math::policies::ignore_error>,
    boost::math::policies::pole_error<boost::math::policies::ignore_error>,
    boost::math::policies::overflow_error<boost::math::policies::ignore_error>,
    boost::math::policies::evaluation_error<boost::math::policies::ignore_error>,
    boost::math::policies::rounding_error<boost::math::policies::ignore_error>,
    boost::math::policies::promote_double<false>>;

template <class... Reals>
constexpr std::size_t arity(double (*)(Reals...)) {
  return sizeof...(Reals);
}

// The first NaN among the arguments is returned as it is, because its payload says why it is missing.
template <auto Function>
double call_on_scalars(const Operand* arguments) noexcept {
  std::array<double, arity(Function)> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = *static_cast<const double*>(arguments[i].data);
    if (std::isnan(values[i])) return values[i];
  }
  try {
    return std::apply(Function, values);
  } catch (const std::exception&) {  // Boost allocates tables, and in places drops the policy.
    return kNan;
  }
}

template <auto Function>
constexpr Extern scalar_extern(std::string_view name) {
  constexpr std::array kSignatures{"(real) -> real", "(real, real) -> real", "(real, real, real) -> real"};
  return {name, kSignatures[arity(Function) - 1],
          [](const Operand* arguments, const Operand* result) noexcept {
            *static_cast<double*>(result->data) = call_on_scalars<Function>(arguments);
          }};
}

}  // namespace bnm::runtime
