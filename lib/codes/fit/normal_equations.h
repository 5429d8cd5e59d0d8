// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

namespace gr::gpudsp {

/// A small least-squares problem, for code that both back ends run. Only the lower triangle counts.
template <int Most>
struct normal_equations {
    int size;
    double matrix[Most][Most];
    double right[Most];
    double solution[Most];

    /// Factors the matrix in place as L D L', and returns the energy that the solution explains.
    GPUDSP_INLINE double solve()
    {
        double explained = 0;
        for (int i = 0; i < size; ++i) {
            double pivot = matrix[i][i], rest = right[i];
            for (int j = 0; j < i; ++j)
                for (int k = 0; k < j; ++k)
                    matrix[i][j] -= matrix[i][k] * matrix[j][k];
            for (int j = 0; j < i; ++j) {
                const double unscaled = matrix[i][j];
                matrix[i][j] *= matrix[j][j];
                pivot -= unscaled * matrix[i][j];
                rest -= matrix[i][j] * solution[j];
            }
            // The diagonal keeps 1 / D. An unknown that adds nothing to the others stays 0.
            matrix[i][i] = pivot > 1e-12 * matrix[i][i] ? 1 / pivot : 0;
            solution[i] = rest;
            explained += rest * rest * matrix[i][i];
        }
        for (int i = size - 1; i >= 0; --i) {
            solution[i] *= matrix[i][i];
            for (int j = i + 1; j < size; ++j)
                solution[i] -= matrix[j][i] * solution[j];
        }
        return explained;
    }

    /// An element on the diagonal of the matrix's inverse, after solve().
    GPUDSP_INLINE double inverse_at(int unknown) const
    {
        double column[Most], sum = 0;
        for (int i = unknown; i < size; ++i) {
            column[i] = i == unknown ? 1 : 0;
            for (int j = unknown; j < i; ++j)
                column[i] -= matrix[i][j] * column[j];
            sum += column[i] * column[i] * matrix[i][i];
        }
        return sum;
    }
};

} // namespace gr::gpudsp
