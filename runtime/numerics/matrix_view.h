// Operands as Eigen sees them.
#pragma once

#include <Eigen/Core>

#include "runtime/numerics/externs.h"

namespace bnm::runtime {

using MatrixView = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

inline MatrixView matrix_view(const Operand& operand) {
  return {static_cast<double*>(operand.data), operand.shape[0], operand.shape[1]};
}

}  // namespace bnm::runtime
