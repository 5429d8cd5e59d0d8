// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/covariance.h"

#include <Eigen/Cholesky>

namespace gr::gpudsp {

Eigen::MatrixXd inverse(const Eigen::MatrixXd& covariance)
{
    const Eigen::LDLT<Eigen::MatrixXd> factors(covariance);
    Eigen::MatrixXd result = Eigen::MatrixXd::Identity(covariance.rows(), covariance.cols());
    factors.solveInPlace(result);
    // Eigen gives the pseudo-inverse, in which what is unknown would have no variance.
    if ((factors.vectorD().array() == 0).any())
        result.fill(NAN);
    return result;
}

} // namespace gr::gpudsp
