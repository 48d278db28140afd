// Eigenvalues and singular values.
#include "runtime/numerics/lapack/routines.h"

namespace bnm::runtime::lapack {
namespace {

// Reads the lower triangle. The job 'V' leaves the eigenvectors in it, and 'N' finds none.
bool diagonalise(char job, Matrix& a, double* values) {
  const int n = narrow(a.rows());
  Eigen::VectorXi places(3 + (5 * a.rows()));
  return a.allFinite() && with_workspace([&](double* work, int size) {
           return LAPACKE_dsyevd_work(kByColumns, job, 'L', n, a.data(), n, values, work, size, places.data(),
                                      narrow(places.size()));
         });
}

}  // namespace

// Row 0 holds the ascending eigenvalues. Below each is its unit eigenvector.
bool symmetric_eigen(const Operand* arguments, const Operand& result) {
  Matrix a = matrix_view(arguments[0]);
  if (!diagonalise('V', a, static_cast<double*>(result.data))) return false;
  matrix_view(result).bottomRows(a.rows()) = a;
  return true;
}

bool symmetric_eigenvalues(const Operand* arguments, const Operand& result) {
  Matrix a = matrix_view(arguments[0]);
  return diagonalise('N', a, static_cast<double*>(result.data));
}

// Real parts, then imaginary parts, in no set order.
bool general_eigenvalues(const Operand* arguments, const Operand& result) {
  Matrix a = matrix_view(arguments[0]).transpose();
  const int n = narrow(a.rows());
  auto* values = static_cast<double*>(result.data);
  return a.allFinite() && with_workspace([&](double* work, int size) {
           return LAPACKE_dgeev_work(kByColumns, 'N', 'N', n, a.data(), n, values, values + n, nullptr, 1,
                                     nullptr, 1, work, size);
         });
}

bool Svd::compute(Matrix a) {
  const int rows = narrow(a.rows()), columns = narrow(a.cols()), rank = std::min(rows, columns);
  u.resize(rows, rank);
  s.resize(rank);
  vt.resize(rank, columns);
  Eigen::VectorXi places(8 * s.size());
  return a.allFinite() && with_workspace([&](double* work, int size) {
           return LAPACKE_dgesdd_work(kByColumns, 'S', rows, columns, a.data(), rows, s.data(), u.data(),
                                      rows, vt.data(), rank, work, size, places.data());
         });
}

// A = U S V^T, stacked: the descending diagonal of S, then U, then V^T. A may not be wider than it is tall.
bool singular_decomposition(const Operand* arguments, const Operand& result) {
  const MatrixView a = matrix_view(arguments[0]);
  Svd svd;
  if (a.rows() < a.cols() || !svd.compute(a)) return false;
  matrix_view(result) << svd.s.transpose(), svd.u, svd.vt;
  return true;
}

}  // namespace bnm::runtime::lapack
