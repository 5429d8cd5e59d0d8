// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <utility>

/// Short FFTs, unrolled at compile time so that the data stays in registers and the twiddle
/// factors are literals. `Complex` is any type with float members x and y, such as float2.
namespace gr::gpudsp::register_fft {

/// cos(2 pi k / n) at compile time, exact at the quarter turns.
GPUDSP_INLINE constexpr double cosine(int k, int n)
{
    k = (k % n + n) % n;
    if (4 * k == n || 4 * k == 3 * n)
        return 0;
    if (2 * k == n)
        return -1;
    const double angle = 2 * pi * (2 * k > n ? n - k : k) / n;
    double term = 1;
    double sum = 1;
    for (int i = 2; i < 40; i += 2) {
        term *= -angle * angle / (i * (i - 1));
        sum += term;
    }
    return sum;
}

GPUDSP_INLINE constexpr double sine(int k, int n) { return cosine(4 * k - n, 4 * n); }

/// (a, b) becomes (a + w b, a - w b), with w = exp(-2 pi i K / N), in six fused multiply-adds.
template <int K, int N, class Complex>
GPUDSP_INLINE void butterfly(Complex& a, Complex& b)
{
    const Complex even = a;
    const Complex odd = b;
    if constexpr (K == 0) {
        a = {even.x + odd.x, even.y + odd.y};
        b = {even.x - odd.x, even.y - odd.y};
    } else if constexpr (4 * K == N) {
        a = {even.x + odd.y, even.y - odd.x};
        b = {even.x - odd.y, even.y + odd.x};
    } else if constexpr (8 * K <= N || 8 * K >= 3 * N) {
        constexpr auto c = static_cast<float>(cosine(K, N));
        constexpr auto tangent = static_cast<float>(sine(K, N) / cosine(K, N));
        const Complex turned = {odd.x + tangent * odd.y, odd.y - tangent * odd.x};
        a = {even.x + c * turned.x, even.y + c * turned.y};
        b = {even.x - c * turned.x, even.y - c * turned.y};
    } else {
        constexpr auto s = static_cast<float>(sine(K, N));
        constexpr auto cotangent = static_cast<float>(cosine(K, N) / sine(K, N));
        const Complex turned = {cotangent * odd.x + odd.y, cotangent * odd.y - odd.x};
        a = {even.x + s * turned.x, even.y + s * turned.y};
        b = {even.x - s * turned.x, even.y - s * turned.y};
    }
}

template <int N, class Complex, int... K>
GPUDSP_INLINE void combine(Complex* out, std::integer_sequence<int, K...>)
{
    (butterfly<K, N>(out[K], out[K + N / 2]), ...);
}

/// The forward DFT of in[0], in[Stride], ... into out[0..N), in natural order. N is a power of
/// two, and the arrays do not overlap. Outputs that go unused cost nothing.
template <int N, int Stride = 1, class Complex>
GPUDSP_INLINE void forward(const Complex* in, Complex* out)
{
    if constexpr (N == 1) {
        out[0] = in[0];
    } else {
        forward<N / 2, 2 * Stride>(in, out);
        forward<N / 2, 2 * Stride>(in + Stride, out + N / 2);
        combine<N>(out, std::make_integer_sequence<int, N / 2>{});
    }
}

} // namespace gr::gpudsp::register_fft
