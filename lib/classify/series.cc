// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/series.h"

#include <map>
#include <mutex>

namespace gr::gpudsp::classify {

const cpu_fft& forward_plan(std::size_t size)
{
    // Short frames come too fast for threads to share a lock.
    thread_local std::pair<std::size_t, const cpu_fft*> last;
    if (last.first == size)
        return *last.second;
    static std::mutex mutex;
    // Never destroyed: at exit the planner's lock may be gone first.
    static auto& plans = *new std::map<std::size_t, cpu_fft>;
    const std::lock_guard lock(mutex);
    const auto made = plans.try_emplace(size, fft_kind::forward, size, 1, fft_planning::at_once);
    last = {size, &made.first->second};
    return *last.second;
}

series transformed(series x, std::size_t size)
{
    x.resize(size);
    series bins(size);
    forward_plan(size).run(x.data(), bins.data());
    return bins;
}

series inverse_transformed(series bins)
{
    const std::size_t size = bins.size();
    std::reverse(bins.begin() + 1, bins.end());
    return transformed(std::move(bins), size);
}

cfloat mean_value(const series& x)
{
    double real = 0, imag = 0;
    for (const cfloat& value : x) {
        real += value.real();
        imag += value.imag();
    }
    const auto count = static_cast<double>(std::max<std::size_t>(x.size(), 1));
    return {static_cast<float>(real / count), static_cast<float>(imag / count)};
}

void remove_mean(series& x)
{
    const cfloat mean = mean_value(x);
    for (cfloat& value : x)
        value -= mean;
}

void scale_to_unit_power(series& x)
{
    const auto gain = static_cast<float>(1 / std::sqrt(mean_of(x, power_of) + 1e-30));
    for (cfloat& value : x)
        value *= gain;
}

void add(series& x, const series& other, double gain)
{
    for (std::size_t i = 0; i < x.size(); ++i)
        x[i] += other[i] * static_cast<float>(gain);
}

} // namespace gr::gpudsp::classify
