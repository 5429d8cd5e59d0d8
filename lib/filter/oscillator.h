// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <cstdint>

namespace gr::gpudsp {

/// A phase that is a function of the position in the stream, so that no error builds up.
/// Phases are in units of 2^-64 turn, and wrap as integers do.
struct oscillator {
    std::uint64_t start = 0; ///< At position 0.
    std::uint64_t step = 0;  ///< From one sample to the next.
    std::uint32_t fine = 0;  ///< The next 32 bits of `step`, which tell after hours.

    /// Starts at phase 0. The ratio is taken to 96 bits, and not rounded to a double.
    static oscillator tuned_to(double frequency, double sample_rate);

    static std::uint64_t phase_of(double turns);
    static std::complex<double> phasor(std::uint64_t phase);

    GPUDSP_INLINE std::uint64_t at(std::uint64_t position) const
    {
        return start + position * step + (position >> 32) * fine;
    }

    /// Moves the whole phase so that at(position) is `phase`.
    void pass_through(std::uint64_t position, std::uint64_t phase)
    {
        start += phase - at(position);
    }

    GPUDSP_INLINE bool stands_at_zero() const { return start == 0 && step == 0 && fine == 0; }
};

} // namespace gr::gpudsp
