// SPDX-License-Identifier: GPL-3.0-or-later
// Only files that CMakeLists.txt gives Eigen may include this. They multiply by lazyProduct(),
// which suits small matrices and spares compiling the blocked kernels.
#pragma once

#include <Eigen/Core>

namespace gr::gpudsp {

constexpr double ellipse_95 = 5.991464547; ///< Chi-square with two degrees of freedom.

/// Of a symmetric, positive definite matrix. Any other gives NaN.
Eigen::MatrixXd inverse(const Eigen::MatrixXd& covariance, double* log_determinant = nullptr);

/// Of the 95% ellipse.
double semi_major(const Eigen::Matrix2d& covariance);

/// What chance exceeds as rarely as a normal variable exceeds `sigmas`. 3.72 is once in 10,000.
double chi_square_limit(double freedom, double sigmas = 3.72);

/// The density of an arrival's error, in metres, given that it is wrong. It is even in the
/// logarithm of the size, from where it stands out of noise of this `sigma`. Echoes make most
/// errors late.
double wrong_time_density(double error, double sigma);

} // namespace gr::gpudsp
