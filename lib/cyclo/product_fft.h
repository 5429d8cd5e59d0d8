// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/register_fft.h"

/// The FFT of the product of two rows, in a GPU's registers. `Complex` has members x and y.
namespace gr::gpudsp::product_fft {

/// out = (a0 b0 + a1 b1, a0 b0 - a1 b1): two products and the first butterfly in ten operations.
template <class Complex, class Other>
GPUDSP_INLINE void first_butterfly(const Complex& a0, const Other& b0, const Complex& a1,
                                   const Other& b1, Complex* out)
{
    const Complex first = {a0.x * b0.x - a0.y * b0.y, a0.x * b0.y + a0.y * b0.x};
    out[0] = {first.x + a1.x * b1.x - a1.y * b1.y, first.y + a1.x * b1.y + a1.y * b1.x};
#ifdef __CUDA_ARCH__ // nvcc would double by an addition of its own.
    out[1] = {fmaf(2.0F, first.x, -out[0].x), fmaf(2.0F, first.y, -out[0].y)};
#else
    out[1] = {2.0F * first.x - out[0].x, 2.0F * first.y - out[0].y};
#endif
}

/// The DFT of the N points at `first`, `first + step`, ... into out[0..N).
/// `leaf(m, out)` gives the sum and the difference of point m and the one N / 2 steps later.
template <int N, class Leaf, class Complex>
GPUDSP_INLINE void forward(const Leaf& leaf, int first, int step, Complex* out)
{
    if constexpr (N == 2) {
        leaf(first, out);
    } else {
        forward<N / 2>(leaf, first, 2 * step, out);
        forward<N / 2>(leaf, first + step, 2 * step, out + N / 2);
        register_fft::combine<N>(out, std::make_integer_sequence<int, N / 2>{});
    }
}

} // namespace gr::gpudsp::product_fft
