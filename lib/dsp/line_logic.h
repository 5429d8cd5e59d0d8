// SPDX-License-Identifier: GPL-3.0-or-later
// The removal of spectral lines, as far as both back ends share it. See line_remover.
#pragma once

#include "core/make_for_backend.h"
#include "dsp/stream_view.h"

#include <cstring>

namespace gr::gpudsp {

constexpr int line_neighbourhood = 128; ///< Bins

/// The mean of noise's powers in a neighbourhood, from their geometric mean, which a few lines
/// hardly move. The bits of a double are close enough to its logarithm.
GPUDSP_INLINE double noise_level(const double* powers)
{
    constexpr double mean_over_geometric = 1.78;
    std::uint64_t mean_bits = 0;
    for (int i = 0; i < line_neighbourhood; ++i) {
        std::uint64_t bits;
        memcpy(&bits, powers + i, sizeof bits);
        mean_bits += bits / line_neighbourhood;
    }
    double geometric;
    memcpy(&geometric, &mean_bits, sizeof geometric);
    return mean_over_geometric * geometric;
}

/// What brings a line down to the noise's level, and 1 for any other bin.
GPUDSP_INLINE float line_gain(double power, double level)
{
    constexpr double least_line = 12; // Noise passes it in one bin of 160,000.
    return power > least_line * level ? static_cast<float>(sqrt(level / power)) : 1;
}

/// A line_remover for a stream of cf32 in the back end's memory.
class line_kernels
{
public:
    static constexpr int frame = 4096, half = frame / 2;

    virtual ~line_kernels() = default;

    /// Queues the values `wanted`, which begin at 0 or where the last call's ended. Unless the
    /// stream ends there, they end at a multiple of `half`, and `input` holds that many more on
    /// either side.
    virtual void run(const stream_view& input, const interval& wanted, cfloat* out) = 0;

    static std::unique_ptr<line_kernels> make(cpu_device& cpu);
    static std::unique_ptr<line_kernels> make(cuda_device& gpu);
};

} // namespace gr::gpudsp
