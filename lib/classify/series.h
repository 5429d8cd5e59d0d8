// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/algorithms.h"
#include "dsp/complex.h"
#include "dsp/host_fft.h"
#include "dsp/mixer.h"

#include <cmath>
#include <vector>

namespace gr::gpudsp::classify {

using series = std::vector<cfloat>;
using values = std::vector<float>;

inline float size_of(cfloat a) { return std::sqrt(power_of(a)); }

inline bool are_near(double a, double b, double ratio) { return a < ratio * b && b < ratio * a; }

template <class In, class Function>
auto mapped(const std::vector<In>& in, Function&& function)
{
    std::vector<decltype(function(in[0]))> out(in.size());
    std::transform(in.begin(), in.end(), out.begin(), function);
    return out;
}

/// 0 for no values.
template <class In, class Function>
double mean_of(const std::vector<In>& in, Function&& function)
{
    double sum = 0;
    for (const In& value : in)
        sum += function(value);
    return sum / static_cast<double>(std::max<std::size_t>(in.size(), 1));
}

inline double mean_of(const values& in)
{
    return mean_of(in, [](float value) { return value; });
}

inline float quantile(const values& x, double share)
{
    return nth_smallest(x, static_cast<std::size_t>(share * (x.size() - 1)));
}

inline double fourth_moment(const series& x)
{
    return mean_of(x, [](cfloat z) { return power_of(z) * power_of(z); });
}

/// Where bin `k`, of either sign, lies in a transform of `size` points.
inline std::size_t wrapped(std::ptrdiff_t k, std::size_t size)
{
    const auto period = static_cast<std::ptrdiff_t>(size);
    if (k < 0)
        k += period;
    return k >= 0 && k < period ? k : (k % period + period) % period;
}

/// Sizes come from transform_size(), so there are few plans to keep.
const cpu_fft& forward_plan(std::size_t size);

/// Unnormalised transforms on the CPU. `x` is padded with zeros to `size`.
series transformed(series x, std::size_t size);
series inverse_transformed(series bins);

cfloat mean_value(const series& x);
void remove_mean(series& x);
void scale_to_unit_power(series& x);

/// Adds `gain` times `other`, which is as long.
void add(series& x, const series& other, double gain = 1);

/// Multiplies by exp(2 pi j frequency n).
inline void shift(series& x, double frequency) { rotate(x.data(), x.size(), frequency); }

} // namespace gr::gpudsp::classify
