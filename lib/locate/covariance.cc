// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/covariance.h"

#include <cmath>

namespace gr::gpudsp {

// By Cholesky's factor U'U. At these sizes, columns' dot products take a third of the time of
// Eigen's blocked solvers.
Eigen::MatrixXd inverse(const Eigen::MatrixXd& covariance, double* log_determinant)
{
    const Eigen::Index size = covariance.rows();
    Eigen::MatrixXd factor(size, size), result(size, size);
    Eigen::VectorXd reciprocals(size);
    for (Eigen::Index j = 0; j < size; ++j) {
        auto column = factor.col(j);
        for (Eigen::Index i = 0; i < j; ++i)
            column[i] =
                (covariance(i, j) - factor.col(i).head(i).dot(column.head(i))) * reciprocals[i];
        const double pivot = covariance(j, j) - column.head(j).squaredNorm();
        reciprocals[j] = pivot > 0 ? 1 / std::sqrt(pivot) : NAN;
    }
    if (log_determinant)
        *log_determinant = -2 * reciprocals.array().log().sum();
    factor.transposeInPlace();
    for (Eigen::Index j = size - 1; j >= 0; --j)
        for (Eigen::Index i = j; i >= 0; --i) {
            const Eigen::Index rest = size - 1 - i;
            const double known = factor.col(i).tail(rest).dot(result.col(j).tail(rest));
            result(i, j) = result(j, i) = ((i == j ? reciprocals[i] : 0) - known) * reciprocals[i];
        }
    return result;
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
