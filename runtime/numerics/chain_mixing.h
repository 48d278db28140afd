// How well Markov chains have mixed, from the first two moments of one variable's draws.
#pragma once

#include <Eigen/Core>

namespace bnm::runtime {

// A column for each chain. There are at least two rows and two columns.
using Chains = Eigen::MatrixXd;

// The number of independent draws that would give as precise a mean. Equal draws all count.
double effective_size(Chains chains);

// R-hat: the sd of all draws over the sd within a chain. It is 1 if all draws are equal.
double scale_reduction(Chains chains);

}  // namespace bnm::runtime
