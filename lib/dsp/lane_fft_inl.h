// SPDX-License-Identifier: GPL-3.0-or-later
// An FFT of which each lane of a vector does its own, so that nothing is shuffled. It decimates in
// time, depth first. Stores and multiplications bound its speed, so the caller's own work joins
// the first pass as a source, and the last as a sink.

// This guard lets the file in once for each of Highway's targets.
#if defined(GPUDSP_LANE_FFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUDSP_LANE_FFT_INL
#undef GPUDSP_LANE_FFT_INL
#else
#define GPUDSP_LANE_FFT_INL
#endif

#include "dsp/lane_fft.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::lane_fft::HWY_NAMESPACE {

/// `Complex` has members x and y. They are the compiler's own vectors, because the butterflies
/// that the GPU shares are written with plain operators.
template <class Complex, class Factor>
HWY_INLINE Complex times(const Complex& a, const Factor& b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/// Where a transform of N points leaves `bin` for a longer one.
template <int N>
constexpr int bin_place(unsigned bin)
{
    if constexpr (N == leaf) {
        return bin;
    } else {
        constexpr int part = N / radix(N), step = pitch(N);
        return step == part ? bin : bin / part * step + bin_place<part>(bin % part);
    }
}

template <int N, class Complex>
struct in_place {
    Complex* work;

    HWY_INLINE void operator()(int k, int part, const Complex& bin) const
    {
        constexpr int step = pitch(N);
        work[part * step + bin_place<N / radix(N)>(k)] = bin;
    }
};

/// As register_fft::forward(), but it asks for each point only when it needs it, which spills
/// fewer registers.
template <int N, int Stride = 1, class Source, class Complex>
HWY_INLINE void in_registers(const Source& points, int first, Complex* out)
{
    if constexpr (N == 1) {
        out[0] = points[first];
    } else {
        in_registers<N / 2, 2 * Stride>(points, first, out);
        in_registers<N / 2, 2 * Stride>(points, first + Stride, out + N / 2);
        register_fft::combine<N>(out, std::make_integer_sequence<int, N / 2>{});
    }
}

template <class Source, class Complex>
HWY_INLINE void transform_leaf(const Source& points, Complex* work)
{
    Complex out[leaf];
    in_registers<leaf>(points, 0, out);
#pragma GCC unroll 8
    for (int i = 0; i < leaf; ++i)
        work[i] = out[i];
}

/// Joins bin k of each shorter transform. Bin 0 needs no twiddle factors.
template <int N, bool Twiddled, class Complex, class Sink>
HWY_INLINE void join(const Complex* work, int k, const Sink& sink)
{
    constexpr int parts = radix(N), step = pitch(N);
    const Complex* bins = work + bin_place<N / parts>(k);
    const kernel_complex* twiddle = &twiddles<N>[k * parts];
    Complex in[parts], out[parts];
    in[0] = bins[0];
#pragma GCC unroll 8
    for (int part = 1; part < parts; ++part)
        in[part] = Twiddled ? times(bins[part * step], twiddle[part]) : bins[part * step];
    register_fft::forward<parts>(in, out);
#pragma GCC unroll 8
    for (int part = 0; part < parts; ++part)
        sink(k, part, out[part]);
}

template <int N, class Complex, class Source>
HWY_NOINLINE void forward_in_place(Source source, Complex* work);

/// The forward DFT of N points, in `work`, which has footprint(N) places.
///
/// `source[i]` is the point whose place is i, and `source + i` the source from there on. It may be
/// `work` itself. `sink(k, part, value)` gets bin k + part N / radix(N), with a constant `part`.
template <int N, class Complex, class Source, class Sink>
HWY_INLINE void forward(const Source& source, Complex* work, const Sink& sink)
{
    constexpr int part = N / radix(N), step = pitch(N), end = footprint(N);
    if constexpr (N <= 32) {
        Complex leaves[N]; // Unlike `work`, these may stay in registers.
#pragma GCC unroll 4
        for (int first = 0; first < N; first += leaf)
            transform_leaf(source + first, leaves + first);
        join<N, false>(leaves, 0, sink);
#pragma GCC unroll 8
        for (int k = 1; k < leaf; ++k)
            join<N, true>(leaves, k, sink);
    } else {
#pragma GCC unroll 1
        for (int first = 0; first < end; first += step)
            if constexpr (part == leaf)
                transform_leaf(source + first, work + first);
            else
                forward_in_place<part>(source + first, work + first);
        join<N, false>(work, 0, sink);
#pragma GCC unroll 1
        for (int k = 1; k < part; ++k)
            join<N, true>(work, k, sink);
    }
}

/// Leaves the bins at their bin_place().
template <int N, class Complex, class Source>
HWY_NOINLINE void forward_in_place(Source source, Complex* work)
{
    forward<N>(source, work, in_place<N, Complex>{work});
}

} // namespace gr::gpudsp::lane_fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
