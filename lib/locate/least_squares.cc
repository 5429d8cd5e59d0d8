// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/least_squares.h"

#include <cmath>

namespace gr::gpudsp {

matrix matrix::part(const std::vector<std::size_t>& kept) const
{
    matrix result(kept.size(), kept.size());
    for (std::size_t i = 0; i < kept.size(); ++i)
        for (std::size_t j = 0; j < kept.size(); ++j)
            result(i, j) = (*this)(kept[i], kept[j]);
    return result;
}

// Gauss-Jordan in place. A positive definite matrix needs no pivoting.
matrix inverse(matrix square)
{
    const std::size_t size = square.rows();
    for (std::size_t pivot = 0; pivot < size; ++pivot) {
        const double scale = 1 / square(pivot, pivot);
        square(pivot, pivot) = 1;
        for (std::size_t j = 0; j < size; ++j)
            square(pivot, j) *= scale;
        for (std::size_t i = 0; i < size; ++i) {
            const double factor = square(i, pivot);
            if (i == pivot || factor == 0)
                continue;
            square(i, pivot) = 0;
            for (std::size_t j = 0; j < size; ++j)
                square(i, j) -= factor * square(pivot, j);
        }
    }
    return square;
}

linear_fit::linear_fit(const matrix& design, const matrix& weight,
                       const std::vector<double>& observed, const std::vector<double>& prior)
    : d_projection(design.columns(), design.rows()), d_solution(design.columns()),
      d_weighted_residuals(design.rows()), d_own_weights(design.rows())
{
    const std::size_t rows = design.rows(), unknowns = design.columns();
    const auto for_each_term = [&](auto&& use) {
        for (std::size_t i = 0; i < rows; ++i)
            for (std::size_t u = 0; u < unknowns; ++u)
                if (design(i, u) != 0)
                    use(i, u, design(i, u));
    };
    for_each_term([&](std::size_t i, std::size_t u, double term) {
        for (std::size_t j = 0; j < rows; ++j)
            d_projection(u, j) += term * weight(i, j);
    });
    matrix normal(unknowns, unknowns);
    for_each_term([&](std::size_t i, std::size_t u, double term) {
        for (std::size_t v = 0; v < unknowns; ++v)
            normal(u, v) += term * d_projection(v, i);
    });
    for (std::size_t u = 0; u < unknowns; ++u)
        normal(u, u) += prior[u];
    d_covariance = inverse(normal);

    for (std::size_t v = 0; v < unknowns; ++v) {
        double projected = 0;
        for (std::size_t i = 0; i < rows; ++i)
            projected += d_projection(v, i) * observed[i];
        for (std::size_t u = 0; u < unknowns; ++u)
            d_solution[u] += d_covariance(u, v) * projected;
    }
    std::vector<double> residuals = observed;
    for_each_term(
        [&](std::size_t i, std::size_t u, double term) { residuals[i] -= term * d_solution[u]; });
    for (std::size_t i = 0; i < rows; ++i) {
        d_own_weights[i] = weight(i, i);
        for (std::size_t j = 0; j < rows; ++j)
            d_weighted_residuals[i] += weight(i, j) * residuals[j];
    }
}

double linear_fit::standardized_residual(std::size_t row) const
{
    double variance = d_own_weights[row];
    for (std::size_t u = 0; u < d_solution.size(); ++u) {
        if (d_projection(u, row) == 0)
            continue;
        for (std::size_t v = 0; v < d_solution.size(); ++v)
            variance -= d_projection(u, row) * d_covariance(u, v) * d_projection(v, row);
    }
    const bool checked = variance > 1e-4 * d_own_weights[row];
    return checked ? std::abs(d_weighted_residuals[row]) / std::sqrt(variance) : 0;
}

} // namespace gr::gpudsp
