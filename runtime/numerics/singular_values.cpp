// The singular value decomposition, and least squares through it.
#include <Eigen/SVD>
#include <array>

#include "runtime/numerics/extern_topics.h"
#include "runtime/numerics/matrix_view.h"

namespace bnm::runtime {
namespace {

using ThinSvd = Eigen::BDCSVD<Eigen::MatrixXd, Eigen::ComputeThinU | Eigen::ComputeThinV>;

// A = U S V^T, stacked: the descending diagonal of S, then U, then V^T. A may not be wider than it is tall.
bool singular_decomposition(const Operand* arguments, const Operand& result) {
  const Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (matrix.rows() < matrix.cols() || !matrix.allFinite()) return false;
  const ThinSvd svd(matrix);
  if (svd.info() != Eigen::Success) return false;
  matrix_view(result) << svd.singularValues().transpose(), svd.matrixU(), svd.matrixV().transpose();
  return true;
}

// The shortest x that minimises |A x - b|. As in NumPy, a singular value below max(N, K) epsilon times the
// largest counts as zero.
bool solve_least_squares(const Operand* arguments, const Operand& result) {
  const Eigen::MatrixXd matrix = matrix_view(arguments[0]);
  if (!matrix.allFinite()) return false;
  if (matrix.rows() == 0) {
    matrix_view(result).setZero();
    return true;
  }
  ThinSvd svd(matrix);
  if (svd.info() != Eigen::Success) return false;
  const auto longer_side = static_cast<double>(std::max(matrix.rows(), matrix.cols()));
  svd.setThreshold(longer_side * std::numeric_limits<double>::epsilon());
  const Eigen::MatrixXd targets = matrix_view(arguments[1]);
  const Eigen::MatrixXd solution = svd.solve(targets);
  matrix_view(result) = solution;
  return true;
}

constexpr std::array kExterns{
    Extern{"singular_decomposition", "(real[N, K]) -> real[N + K + 1, K]",
           nan_on_failure<2, singular_decomposition>},
    Extern{"solve_least_squares", "(real[N, K], real[N, M]) -> real[K, M]",
           nan_on_failure<2, solve_least_squares>},
};

}  // namespace

std::span<const Extern> singular_value_externs() { return kExterns; }

}  // namespace bnm::runtime
