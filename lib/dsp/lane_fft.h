// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/complex.h"
#include "dsp/register_fft.h"

#include <array>
#include <vector>

/// The layout of the CPU's FFT across lanes, whose arithmetic is in lane_fft_inl.h.
/// Sizes are powers of two from 16 to `longest`.
namespace gr::gpudsp::lane_fft {

constexpr int longest = 4096;

/// Points in the first transforms, which just fill sixteen registers.
constexpr int leaf = 8;

/// How many shorter transforms the last pass of `size` points joins.
constexpr int radix(int size)
{
    return size == 16 ? 2 : size == 32 || size == 128 || size == 1024 ? 4 : 8;
}

constexpr int footprint(int size);

/// Places from one of those transforms to the next. A spare one keeps long ones from sharing the
/// sets of a cache.
constexpr int pitch(int size)
{
    const int part = size / radix(size);
    return footprint(part) + (part >= 32 ? 1 : 0);
}

/// Places that a transform works in.
constexpr int footprint(int size) { return size == leaf ? leaf : radix(size) * pitch(size); }

/// The place that `point` of the input has. A transform reads its places in rising order.
constexpr int place(int size, int point)
{
    if (size == leaf)
        return point;
    return point % radix(size) * pitch(size) + place(size / radix(size), point / radix(size));
}

/// place() of every point.
inline std::vector<int> places(int size)
{
    std::vector<int> all(size);
    for (int point = 0; point < size; ++point)
        all[point] = place(size, point);
    return all;
}

/// The last pass's twiddle factors: [k][part].
template <int N>
constexpr auto make_twiddles()
{
    std::array<kernel_complex, N> all{};
    for (int i = 0; i < N; ++i) {
        const int turn = i / radix(N) * (i % radix(N));
        all[i] = {static_cast<float>(register_fft::cosine(turn, N)),
                  static_cast<float>(-register_fft::sine(turn, N))};
    }
    return all;
}

template <int N>
inline constexpr auto twiddles = make_twiddles<N>();

} // namespace gr::gpudsp::lane_fft
