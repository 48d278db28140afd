// Cholesky and LU factors, and the solves and determinants that follow from them.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <array>
#include <cmath>

#include "runtime/numerics/extern_topics.h"
#include "runtime/numerics/matrix_view.h"

namespace bnm::runtime {
namespace {

// Reads the lower triangle only.
bool cholesky_factor(const Operand* arguments, const Operand& result) {
  MatrixView factor = matrix_view(result);
  factor = matrix_view(arguments[0]).triangularView<Eigen::Lower>();
  const Eigen::LLT<Eigen::Ref<MatrixView::PlainObject>> in_place(factor);
  return in_place.info() == Eigen::Success && factor.allFinite();
}

// The power of two that brings `largest` near 1. Scaling by it is exact.
double balancing_scale(double largest) {
  return std::isnormal(largest) ? std::ldexp(1.0, -std::ilogb(largest)) : 1.0;
}

// Solves (R A C) y = R b and returns x = C y. Without the diagonal scalings R and C, a matrix that mixes
// picofarads with megaohms would pass for singular.
bool solve_lu(const Operand* arguments, const Operand& result) {
  Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (!matrix.allFinite()) return false;
  const Eigen::VectorXd rows = matrix.cwiseAbs().rowwise().maxCoeff().unaryExpr(&balancing_scale);
  matrix = rows.asDiagonal() * matrix;
  const Eigen::VectorXd columns = matrix.cwiseAbs().colwise().maxCoeff().unaryExpr(&balancing_scale);
  matrix = matrix * columns.asDiagonal();

  const Eigen::PartialPivLU<Eigen::MatrixXd> lu(matrix);
  if ((lu.matrixLU().diagonal().array() == 0).any()) return false;
  if (!(lu.rcond() >= std::numeric_limits<double>::epsilon())) return false;
  const Eigen::MatrixXd solution = lu.solve(rows.asDiagonal() * matrix_view(arguments[1]));
  matrix_view(result) = columns.asDiagonal() * solution;
  return true;
}

// Reads that triangle only, and fails on a zero in the diagonal.
template <Eigen::UpLoType Triangle>
bool solve_triangular(const Operand* arguments, const Operand& result) {
  const MatrixView matrix = matrix_view(arguments[0]);
  if ((matrix.diagonal().array() == 0).any()) return false;
  MatrixView solution = matrix_view(result);
  solution = matrix_view(arguments[1]);
  matrix.triangularView<Triangle>().solveInPlace(solution);
  return true;
}

// A singular matrix gives 0 and -inf.
bool signed_log_determinant(const Operand* arguments, const Operand& result) {
  const Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (!matrix.allFinite()) return false;
  const Eigen::PartialPivLU<Eigen::MatrixXd> lu(matrix);
  auto sign = static_cast<double>(lu.permutationP().determinant());
  double log_magnitude = 0;
  for (const double pivot : lu.matrixLU().diagonal()) {
    sign = pivot == 0 || sign == 0 ? 0 : sign * std::copysign(1.0, pivot);
    log_magnitude += std::log(std::abs(pivot));
  }
  std::ranges::copy(std::array{sign, log_magnitude}, static_cast<double*>(result.data));
  return true;
}

constexpr std::string_view kSolveSignature = "(real[N, N], real[N, M]) -> real[N, M]";

constexpr std::array kExterns{
    Extern{"cholesky_factor", "(real[N, N]) -> real[N, N]", nan_on_failure<2, cholesky_factor>},
    Extern{"solve_lu", kSolveSignature, nan_on_failure<2, solve_lu>},
    Extern{"solve_lower", kSolveSignature, nan_on_failure<2, solve_triangular<Eigen::Lower>>},
    Extern{"solve_upper", kSolveSignature, nan_on_failure<2, solve_triangular<Eigen::Upper>>},
    Extern{"signed_log_determinant", "(real[N, N]) -> real[2]", nan_on_failure<1, signed_log_determinant>},
};

}  // namespace

std::span<const Extern> factorisation_externs() { return kExterns; }

}  // namespace bnm::runtime
