// SPDX-License-Identifier: GPL-3.0-or-later
// What both methods do on a CPU before and after their own arithmetic.
#pragma once

#include "core/stored_sample.h"
#include "cyclo/cyclo_kernels.h"
#include "cyclo/window_level.h"

namespace gr::gpudsp {

/// Fills `samples` from one of `windows`, brought to unit level.
inline window_level read_window(sample_format format, const window_run& windows, std::size_t window,
                                std::vector<cfloat>& samples)
{
    const std::size_t skipped = windows.offset(static_cast<unsigned>(window)) * item_size(format);
    decode(format, static_cast<const char*>(windows.samples) + skipped, samples.size(),
           samples.data());
    std::uint32_t largest = 0;
    for (const cfloat& sample : samples)
        largest = std::max({largest, window_level::magnitude_bits(sample.real()),
                            window_level::magnitude_bits(sample.imag())});
    const window_level level{largest};
    const float gain = level.gain();
    for (cfloat& sample : samples)
        sample *= gain;
    return level;
}

/// Turns each |cell|^2 into |S|.
inline void to_magnitudes(window_level level, bool coherence, float* values, int count)
{
    std::transform(values, values + count, values,
                   [=](float power) { return level.magnitude(power, coherence); });
}

/// Raises a bin that other threads may be raising too.
inline void raise_atomically(float* bin, float power)
{
    float seen = 0;
    __atomic_load(bin, &seen, __ATOMIC_RELAXED);
    while (power > seen &&
           !__atomic_compare_exchange(bin, &seen, &power, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

} // namespace gr::gpudsp
