// SPDX-License-Identifier: GPL-3.0-or-later
// The arithmetic of matrix_kernels, written once. Matrices are padded with zeros to N by N.
//
// A `Group` is the matrices that are worked on in step: one in a GPU's thread, or one in each lane
// of a CPU's vectors. Group::real holds a float for each. group.places(f) gives each the offset
// f(its number), for Group::load(array, places) and Group::store(array, places, value).
#pragma once

#include "baseband/matrix_kernels.h"

#include <cmath>

namespace gr::gpudsp::small_matrices {

template <class Real>
struct complex {
    Real x, y;
};

template <class Real>
GPUDSP_INLINE void add_product(complex<Real>& sum, const complex<Real>& a, const complex<Real>& b)
{
    sum = {sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x};
}

/// sum += conj(a) b
template <class Real>
GPUDSP_INLINE void add_inner(complex<Real>& sum, const complex<Real>& a, const complex<Real>& b)
{
    sum = {sum.x + a.x * b.x + a.y * b.y, sum.y + a.x * b.y - a.y * b.x};
}

template <class Real>
GPUDSP_INLINE complex<Real> scaled(const complex<Real>& a, const Real& factor)
{
    return {a.x * factor, a.y * factor};
}

template <class Real, int N>
struct matrix {
    complex<Real> at[N][N];
};

template <class Real, int N>
struct vector {
    complex<Real> at[N];
};

template <class Real, int N>
GPUDSP_INLINE vector<Real, N> times(const matrix<Real, N>& a, const vector<Real, N>& b)
{
    vector<Real, N> product{};
    for (int row = 0; row < N; ++row)
        for (int k = 0; k < N; ++k)
            add_product(product.at[row], a.at[row][k], b.at[k]);
    return product;
}

template <int N, class Group>
GPUDSP_INLINE auto load_matrix(const Group& group, const cfloat* all, int rows, int columns)
{
    const auto places = group.places([=](std::size_t index) { return index * rows * columns; });
    matrix<typename Group::real, N> loaded{};
    for (int row = 0; row < N; ++row)
        for (int column = 0; column < N; ++column)
            if (row < rows && column < columns)
                loaded.at[row][column] = Group::load(all + row * columns + column, places);
    return loaded;
}

/// W = (H'H + damping I)^-1 H', and the diagonal of that inverse.
///
/// Forming H'H would square the condition number, which float cannot afford. So this makes the
/// columns of H over sqrt(damping) I orthonormal. That turns I into the inverse B of the triangular
/// factor, and W = B Q'. A floor under the damping keeps a singular H finite.
template <class Real, int N>
class damped_inverse
{
public:
    /// The damping is `deviation` squared.
    GPUDSP_INLINE damped_inverse(const matrix<Real, N>& h, float deviation) : d_q(h)
    {
        normalise(deviation);
        for (int column = 0; column < N; ++column) {
            d_b.at[column][column].x = Real(1);
            // A second pass takes out what rounding left in the first.
            for (int pass = 0; pass < 2; ++pass)
                for (int earlier = 0; earlier < column; ++earlier)
                    project_out(earlier, column);
            const Real factor = Real(1) / sqrtf(inner(column, column).x);
            for (int row = 0; row < N; ++row) {
                d_q.at[row][column] = scaled(d_q.at[row][column], factor);
                d_b.at[row][column] = scaled(d_b.at[row][column], factor);
            }
        }
    }

    GPUDSP_INLINE matrix<Real, N> weights() const
    {
        matrix<Real, N> w;
        for (int row = 0; row < N; ++row)
            for (int column = 0; column < N; ++column) {
                complex<Real> sum{};
                for (int k = row; k < N; ++k)
                    add_inner(sum, d_q.at[column][k], d_b.at[row][k]);
                w.at[row][column] = scaled(sum, d_gain);
            }
        return w;
    }

    /// An element of the diagonal, times `deviation` squared.
    GPUDSP_INLINE Real error(int row, float deviation) const
    {
        complex<Real> sum{};
        for (int k = row; k < N; ++k)
            add_inner(sum, d_b.at[row][k], d_b.at[row][k]);
        const Real relative = Real(deviation) * d_gain;
        return sum.x * relative * relative;
    }

private:
    /// Scales H to a largest part of 1, so that no square overflows.
    GPUDSP_INLINE void normalise(float deviation)
    {
        constexpr float least_damping = 1e-12F;
        Real largest(fmaxf(1e-10F * deviation, 1e-30F));
        for (const auto& row : d_q.at)
            for (const complex<Real>& value : row)
                largest = fmaxf(largest, fmaxf(fabsf(value.x), fabsf(value.y)));
        d_gain = Real(1) / largest;
        for (auto& row : d_q.at)
            for (complex<Real>& value : row)
                value = scaled(value, d_gain);
        const Real relative = Real(deviation) * d_gain;
        d_damping = fmaxf(relative * relative, Real(least_damping));
    }

    /// B is upper triangular, and `first` is no later than `second`.
    GPUDSP_INLINE complex<Real> inner(int first, int second) const
    {
        complex<Real> sum{};
        for (int row = 0; row <= first; ++row)
            add_inner(sum, d_b.at[row][first], d_b.at[row][second]);
        sum = scaled(sum, d_damping);
        for (int row = 0; row < N; ++row)
            add_inner(sum, d_q.at[row][first], d_q.at[row][second]);
        return sum;
    }

    GPUDSP_INLINE void project_out(int earlier, int column)
    {
        const complex<Real> share = scaled(inner(earlier, column), Real(-1));
        for (int row = 0; row < N; ++row)
            add_product(d_q.at[row][column], d_q.at[row][earlier], share);
        for (int row = 0; row <= earlier; ++row)
            add_product(d_b.at[row][column], d_b.at[row][earlier], share);
    }

    matrix<Real, N> d_q, d_b{};
    Real d_gain, d_damping;
};

/// Detects the symbols from `first` up to `end`. Whoever has the first symbol writes the SINR.
template <int N, class Group>
GPUDSP_INLINE void run(const Group& group, const detection_task& task, int first, int end)
{
    using real = typename Group::real;
    const mimo_config& config = task.config;
    const bool mmse = config.method == mimo_method::mmse;
    const float deviation = sqrtf(static_cast<float>(config.noise_variance));
    const damped_inverse<real, N> inverse(
        load_matrix<N>(group, task.channel, config.antennas, config.layers), mmse ? deviation : 0);
    const auto sinr_places = group.places([&](std::size_t index) { return index * config.layers; });
    for (int layer = 0; layer < N; ++layer)
        if (first == 0 && layer < config.layers) {
            const real ratio = real(1) / (inverse.error(layer, deviation) + real(1e-30F));
            // MMSE's error is at most 1 but for rounding. Unlike a maximum, this keeps a NaN.
            Group::store(task.sinr + layer, sinr_places, mmse ? fabsf(ratio - real(1)) : ratio);
        }

    const matrix<real, N> weights = inverse.weights();
    const std::size_t width = config.subcarriers;
    const auto places = group.places(
        [&](std::size_t index) { return index / width * config.symbols * width + index % width; });
    for (std::size_t offset = first * width; offset < end * width; offset += width) {
        vector<real, N> y{};
        for (int antenna = 0; antenna < N; ++antenna)
            if (antenna < config.antennas)
                y.at[antenna] = Group::load(task.received.of[antenna] + offset, places);
        const vector<real, N> x = times(weights, y);
        for (int layer = 0; layer < N; ++layer)
            if (layer < config.layers)
                Group::store(task.layers.of[layer] + offset, places, x.at[layer]);
    }
}

template <int N, class Group>
GPUDSP_INLINE void run(const Group& group, const detection_task& task)
{
    run<N>(group, task, 0, task.config.symbols);
}

template <int N, class Group>
GPUDSP_INLINE void run(const Group& group, const product_task& task)
{
    const auto a = load_matrix<N>(group, task.a, task.rows, task.inner);
    const auto from =
        group.places([&](std::size_t index) { return index * task.inner * task.columns; });
    const auto to =
        group.places([&](std::size_t index) { return index * task.rows * task.columns; });
    for (int column = 0; column < task.columns; ++column) {
        vector<typename Group::real, N> b{};
        for (int k = 0; k < N; ++k)
            if (k < task.inner)
                b.at[k] = Group::load(task.b + k * task.columns + column, from);
        const auto product = times(a, b);
        for (int row = 0; row < N; ++row)
            if (row < task.rows)
                Group::store(task.out + row * task.columns + column, to, product.at[row]);
    }
}

template <int N, class Group>
GPUDSP_INLINE void run(const Group& group, const inverse_task& task)
{
    const auto weights = damped_inverse<typename Group::real, N>(
                             load_matrix<N>(group, task.in, task.rows, task.columns), 0)
                             .weights();
    const auto to =
        group.places([&](std::size_t index) { return index * task.rows * task.columns; });
    for (int row = 0; row < N; ++row)
        for (int column = 0; column < N; ++column)
            if (row < task.columns && column < task.rows)
                Group::store(task.out + row * task.rows + column, to, weights.at[row][column]);
}

} // namespace gr::gpudsp::small_matrices
