// Eigenvalues of square matrices.
#include <Eigen/Eigenvalues>
#include <array>

#include "runtime/numerics/extern_topics.h"
#include "runtime/numerics/matrix_view.h"

namespace bnm::runtime {
namespace {

// Row 0 holds the ascending eigenvalues. Below each is its unit eigenvector. Uses the lower triangle.
bool symmetric_eigen(const Operand* arguments, const Operand& result) {
  const Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (!matrix.allFinite()) return false;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
  if (solver.info() != Eigen::Success) return false;
  matrix_view(result) << solver.eigenvalues().transpose(), solver.eigenvectors();
  return true;
}

// Real parts, then imaginary parts, in no set order.
bool general_eigenvalues(const Operand* arguments, const Operand& result) {
  const Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (!matrix.allFinite()) return false;
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(matrix, /*computeEigenvectors=*/false);
  if (solver.info() != Eigen::Success) return false;
  matrix_view(result) << solver.eigenvalues().real().transpose(), solver.eigenvalues().imag().transpose();
  return true;
}

constexpr std::array kExterns{
    Extern{"symmetric_eigen", "(real[N, N]) -> real[N + 1, N]", nan_on_failure<2, symmetric_eigen>},
    Extern{"general_eigenvalues", "(real[N, N]) -> real[2, N]", nan_on_failure<2, general_eigenvalues>},
};

}  // namespace

std::span<const Extern> eigenvalue_externs() { return kExterns; }

}  // namespace bnm::runtime
