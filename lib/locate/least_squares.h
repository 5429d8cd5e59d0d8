// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <vector>

namespace gr::gpudsp {

/// A small dense matrix, zero at first.
class matrix
{
public:
    matrix() = default;
    matrix(std::size_t rows, std::size_t columns)
        : d_rows(rows), d_columns(columns), d_values(rows * columns)
    {
    }

    std::size_t rows() const { return d_rows; }
    std::size_t columns() const { return d_columns; }
    double& operator()(std::size_t i, std::size_t j) { return d_values[i * d_columns + j]; }
    double operator()(std::size_t i, std::size_t j) const { return d_values[i * d_columns + j]; }

    matrix& operator*=(double factor)
    {
        for (double& value : d_values)
            value *= factor;
        return *this;
    }

    /// The square matrix of these rows and columns.
    matrix part(const std::vector<std::size_t>& kept) const;

private:
    std::size_t d_rows = 0, d_columns = 0;
    std::vector<double> d_values;
};

/// Of a symmetric, positive definite matrix. A singular one gives huge values or NaN.
matrix inverse(matrix square);

/// The x for which `design` x best fits `observed`. `weight` is the inverse of the covariance of
/// `observed`. `prior` has 1 / variance about 0 for each unknown, or 0 if nothing is known.
class linear_fit
{
public:
    linear_fit(const matrix& design, const matrix& weight, const std::vector<double>& observed,
               const std::vector<double>& prior);

    const std::vector<double>& solution() const { return d_solution; }
    const matrix& covariance() const { return d_covariance; }

    /// The size of an observation's residual in its own standard deviations (Baarda's w-test), or
    /// 0 if no other observation checks it.
    double standardized_residual(std::size_t row) const;

private:
    matrix d_projection; ///< design' weight
    matrix d_covariance;
    std::vector<double> d_solution, d_weighted_residuals, d_own_weights;
};

} // namespace gr::gpudsp
