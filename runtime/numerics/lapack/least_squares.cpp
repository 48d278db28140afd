// The shortest x that minimises |A x - b|. The columns of a tall A are first brought to one scale, so that
// its rank does not depend on their units, and a column of times near 1e9 does not swamp the intercept.
#include "runtime/numerics/lapack/routines.h"

namespace bnm::runtime::lapack {
namespace {

// As in NumPy, a singular value below this share of the largest counts as zero.
double cutoff_for(const MatrixView& a) {
  return static_cast<double>(std::max(a.rows(), a.cols())) * kEpsilon;
}

Vector column_scales(const MatrixView& a) {
  if (a.rows() < a.cols()) return Vector::Ones(a.cols());
  Vector largest = Vector::Zero(a.cols());
  for (const auto& row : a.rowwise()) largest = largest.cwiseMax(row.transpose().cwiseAbs());
  return largest.unaryExpr(&balancing_scale);
}

// The transpose of `a`, times b.
Matrix inner_products(const Eigen::Ref<const Matrix>& a, const Eigen::Ref<const Matrix>& b) {
  Matrix product = Matrix::Zero(a.cols(), b.cols());
  if (product.size() == 0 || a.rows() == 0) return product;
  const int rows = narrow(a.cols()), columns = narrow(b.cols()), depth = narrow(a.rows());
  const int a_step = narrow(a.outerStride()), b_step = narrow(b.outerStride());
  const double one = 1;
  dgemm_("T", "N", &rows, &columns, &depth, &one, a.data(), &a_step, b.data(), &b_step, &one, product.data(),
         &rows);
  return product;
}

// R of the QR decomposition, which has no more rows than columns.
Matrix triangular_factor(Matrix a) {
  const int rows = narrow(a.rows());
  Vector reflections(a.cols());
  with_workspace([&](double* work, int size) {
    return LAPACKE_dgeqrf_work(kByColumns, rows, narrow(a.cols()), a.data(), rows, reflections.data(), work,
                               size);
  });
  return a.topRows(std::min(a.rows(), a.cols())).triangularView<Eigen::Upper>();
}

// R of [A diag(scales), B]. It takes in as many rows at a time as stay in the cache.
Matrix reduce_rows(const MatrixView& a, const Vector& scales, const MatrixView& b) {
  const Eigen::Index width = a.cols() + b.cols(),
                     batch = std::max<Eigen::Index>(16 * width, (1 << 15) / width);
  Matrix factor(0, width);
  for (Eigen::Index first = 0; first < a.rows(); first += batch) {
    const Eigen::Index count = std::min(batch, a.rows() - first);
    Matrix stacked(factor.rows() + count, width);
    stacked.topRows(factor.rows()) = factor;
    stacked.bottomRows(count) << a.middleRows(first, count) * scales.asDiagonal(), b.middleRows(first, count);
    factor = triangular_factor(std::move(stacked));
  }
  return factor;
}

// Solves in place, unless the triangle may be singular.
bool solve_if_regular(const Matrix& upper, Matrix& x, double cutoff) {
  const int n = narrow(upper.rows());
  Vector work(3 * upper.rows());
  Eigen::VectorXi places(n);
  double inverse_condition = 0;
  LAPACKE_dtrcon_work(kByColumns, '1', 'U', 'N', n, upper.data(), n, &inverse_condition, work.data(),
                      places.data());
  return inverse_condition > n * cutoff && LAPACKE_dtrtrs_work(kByColumns, 'U', 'N', 'N', n, narrow(x.cols()),
                                                               upper.data(), n, x.data(), n) == 0;
}

// Takes from x its part in the span of these independent columns.
bool project_out(const Matrix& span, Matrix& x) {
  Matrix factors = span, amounts = x;
  const int rows = narrow(span.rows());
  const bool succeeded = with_workspace([&](double* work, int size) {
    return LAPACKE_dgels_work(kByColumns, 'N', rows, narrow(span.cols()), narrow(x.cols()), factors.data(),
                              rows, amounts.data(), rows, work, size);
  });
  x -= inner_products(span.transpose(), amounts.topRows(span.cols()));
  return succeeded;
}

// From the decomposition of A diag(scales), and U^T b.
bool solve_by_svd(const Svd& svd, const Matrix& rotated, const Vector& scales, double cutoff,
                  const Operand& result) {
  const Eigen::Index rank = (svd.s.array() > cutoff * svd.s[0]).count(), lost = svd.s.size() - rank;
  Matrix x = scales.asDiagonal() *
             inner_products(svd.vt.topRows(rank),
                            svd.s.head(rank).cwiseInverse().asDiagonal() * rotated.topRows(rank));
  // It is the shortest only in the scaled units. The scales must not magnify rounding errors in the null
  // space.
  if (lost > 0 && scales.minCoeff() < scales.maxCoeff()) {
    const Matrix null = svd.vt.bottomRows(lost).transpose();
    if (!project_out(scales.asDiagonal() * Matrix((null.array().abs() > cutoff).select(null, 0)), x))
      return false;
  }
  matrix_view(result) = x;
  return true;
}

}  // namespace

bool solve_least_squares(const Operand* arguments, const Operand& result) {
  const MatrixView a = matrix_view(arguments[0]), b = matrix_view(arguments[1]);
  if (a.rows() == 0) {
    matrix_view(result).setZero();
    return true;
  }
  const Vector scales = column_scales(a);
  Matrix design, targets;
  if (a.rows() < a.cols() || b.cols() > 4 * a.cols()) {
    design = a * scales.asDiagonal();
    targets = b;
  } else {
    const Matrix factor = reduce_rows(a, scales, b);
    design = factor.topLeftCorner(a.cols(), a.cols());
    targets = factor.topRightCorner(a.cols(), b.cols());
    if (design.allFinite() && solve_if_regular(design, targets, cutoff_for(a))) {
      matrix_view(result) = scales.asDiagonal() * targets;
      return true;
    }
  }
  Svd svd;
  return svd.compute(design) &&
         solve_by_svd(svd, inner_products(svd.u, targets), scales, cutoff_for(a), result);
}

bool pseudo_inverse(const Operand* arguments, const Operand& result) {
  const MatrixView a = matrix_view(arguments[0]);
  const Vector scales = column_scales(a);
  Svd svd;
  return svd.compute(a * scales.asDiagonal()) &&
         solve_by_svd(svd, svd.u.transpose(), scales, cutoff_for(a), result);
}

}  // namespace bnm::runtime::lapack
