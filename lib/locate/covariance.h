// SPDX-License-Identifier: GPL-3.0-or-later
// Only files that CMakeLists.txt gives Eigen may include this. They multiply by lazyProduct(),
// which suits small matrices and spares compiling the blocked kernels.
#pragma once

#include <Eigen/Core>

namespace gr::gpudsp {

/// Of a symmetric, positive definite matrix. A singular one gives huge values or NaN.
Eigen::MatrixXd inverse(const Eigen::MatrixXd& covariance);

} // namespace gr::gpudsp
