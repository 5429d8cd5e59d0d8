// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/covariance.h"

#include <Eigen/Cholesky>

#include <cmath>

namespace gr::gpudsp {

Eigen::MatrixXd inverse(const Eigen::MatrixXd& covariance, double* log_determinant)
{
    const Eigen::LLT<Eigen::MatrixXd> cholesky(covariance);
    const double validity = cholesky.info() == Eigen::Success ? 1 : NAN;
    if (log_determinant)
        *log_determinant = validity * 2 * cholesky.matrixLLT().diagonal().array().log().sum();
    return cholesky.solve(validity *
                          Eigen::MatrixXd::Identity(covariance.rows(), covariance.cols()));
}

double semi_major(const Eigen::Matrix2d& covariance)
{
    const double spread = std::hypot((covariance(1, 1) - covariance(0, 0)) / 2, covariance(0, 1));
    return std::sqrt(ellipse_95 * (covariance.trace() / 2 + spread));
}

// By Wilson and Hilferty's approximation.
double chi_square_limit(double freedom, double sigmas)
{
    freedom = std::max(freedom, 1.0);
    const double spread = 2 / (9 * freedom);
    return freedom * std::pow(1 - spread + sigmas * std::sqrt(spread), 3);
}

double wrong_time_density(double error, double sigma)
{
    constexpr double log_span = 7, late_share = 0.75;
    const double size = std::hypot(error, sigma), onset = 6 * sigma;
    return (error > 0 ? late_share : 1 - late_share) * size / (size * size + onset * onset) /
           log_span;
}

} // namespace gr::gpudsp
