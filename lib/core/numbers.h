// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstddef>

#ifdef __CUDACC__
#define GPUDSP_INLINE __host__ __device__ __forceinline__
#else
#define GPUDSP_INLINE inline __attribute__((always_inline))
#endif

namespace gr::gpudsp {

using cfloat = std::complex<float>;

constexpr double pi = 3.14159265358979323846;
constexpr std::size_t mebibyte = std::size_t{1} << 20;

template <class T>
GPUDSP_INLINE constexpr T ceil_div(T value, T divisor)
{
    return (value + divisor - 1) / divisor;
}

template <class T>
GPUDSP_INLINE constexpr T round_up(T value, T multiple)
{
    return ceil_div(value, multiple) * multiple;
}

constexpr bool is_power_of_two(std::size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

constexpr std::size_t next_power_of_two(std::size_t value)
{
    std::size_t power = 1;
    while (power < value)
        power *= 2;
    return power;
}

} // namespace gr::gpudsp
