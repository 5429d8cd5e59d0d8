// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace gr::gpudsp {

/// Cells are compared as |S|^2, the fourth power of the input, which would leave a float's range
/// for quiet or loud input. So each window is scaled by a power of two that brings its largest
/// component near 1, and its results are scaled back.
struct window_level {
    /// The largest magnitude_bits() in the window.
    std::uint32_t bits;

    /// Ordered as |value| is, with infinity and NaN above all numbers.
    GPUDSP_INLINE static std::uint32_t magnitude_bits(float value)
    {
        std::uint32_t raw = 0;
        memcpy(&raw, &value, sizeof raw);
        return raw & 0x7fffffffU;
    }

    GPUDSP_INLINE float gain() const { return power_of_two(-exponent()); }

    /// |S| from the |cell|^2 of the scaled window.
    GPUDSP_INLINE float magnitude(float power, bool coherence) const
    {
        if (bits >= 0x7f800000U)
            return NAN;
        const float scale = coherence ? 1.0F : power_of_two(exponent());
        return sqrtf(power) * scale * scale;
    }

private:
    GPUDSP_INLINE int exponent() const
    {
        const int unbiased = static_cast<int>(bits >> 23) - 127;
        return unbiased < -126 ? -126 : unbiased > 126 ? 126 : unbiased;
    }

    GPUDSP_INLINE static float power_of_two(int exponent)
    {
        const std::uint32_t raw = static_cast<std::uint32_t>(exponent + 127) << 23;
        float value = 0;
        memcpy(&value, &raw, sizeof raw);
        return value;
    }
};

/// What coherence multiplies a channel by. A silent channel stays silent.
GPUDSP_INLINE float unit_energy_gain(float energy)
{
    return energy >= FLT_MIN ? 1 / sqrtf(energy) : 0.0F;
}

/// What coherence multiplies |cell|^2 by, for each of its channels.
GPUDSP_INLINE float inverse_level(float energy) { return energy >= FLT_MIN ? 1 / energy : 0.0F; }

} // namespace gr::gpudsp
