// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/passes.h"
#include "dsp/stream_view.h"

#include <functional>

namespace gr::gpudsp {

/// An even impulse response, as a function of input samples from its centre.
struct impulse_response {
    double reach; ///< It is 0 beyond this.
    std::function<double(double)> at;
};

/// A low-pass filter that is down by 6 dB at `cutoff` cycles a sample, flat to four fifths of
/// that, and down by 50 dB from six fifths on.
impulse_response low_pass(double cutoff);

/// The mean over `length` samples, whole or not.
impulse_response boxcar(double length);

/// Column: an output of a polyphase filter, whose taps hold a frequency shift too.
struct resample_pass {
    stream_view input;
    double first, ratio;        ///< Output j lies at first + j ratio in the input.
    double frequency;           ///< Cycles a sample of the input.
    const kernel_complex* taps; ///< [phase][tap], for phases from 0 to 1, both included.
    int phases, tap_count;
    std::int64_t first_output;
    kernel_complex* output;

    GPUDSP_INLINE double position_of(std::int64_t j) const
    {
        return first + static_cast<double>(j) * ratio;
    }

    GPUDSP_INLINE std::int64_t first_input(std::int64_t j) const
    {
        return static_cast<std::int64_t>(floor(position_of(j))) + 1 - tap_count / 2;
    }

    GPUDSP_INLINE void operator()(int, int column) const
    {
        const double position = position_of(first_output + column);
        const double whole = floor(position);
        const kernel_complex* own =
            taps + static_cast<int>(rint((position - whole) * phases)) * tap_count;
        const std::int64_t begin = first_input(first_output + column);
        kernel_complex sum{0, 0};
        with_stored_type(input.format, [&](auto type) {
            for (int t = 0; t < tap_count; ++t) {
                const kernel_complex value = input.at<decltype(type)>(begin + t);
                sum.x += value.x * own[t].x - value.y * own[t].y;
                sum.y += value.x * own[t].y + value.y * own[t].x;
            }
        });
        const double turns = frequency * whole;
        const auto angle = static_cast<float>(2 * pi * (rint(turns) - turns));
        const kernel_complex turn =
            frequency == 0 ? kernel_complex{1, 0} : kernel_complex{cosf(angle), sinf(angle)};
        output[column] = {sum.x * turn.x - sum.y * turn.y, sum.x * turn.y + sum.y * turn.x};
    }
};

/// Moves a frequency of a stream to 0, filters it, and takes values at any even spacing.
class resampler
{
public:
    /// Output j lies at `first + j * ratio` in the input. `frequency` is in cycles a sample.
    resampler(device& on, const impulse_response& filter, double ratio, double frequency,
              double first = 0);

    /// The input that `outputs` read.
    interval inputs_for(const interval& outputs) const;

    /// The number of outputs that read nothing from `end` on.
    std::int64_t outputs_within(std::int64_t end) const;

    /// Queues `outputs`, with the input's sample `origin` counted as 0.
    void run(stream_view input, const interval& outputs, cfloat* out, std::int64_t origin = 0);

private:
    device& d_device;
    buffer<kernel_complex> d_taps;
    resample_pass d_pass{};
};

} // namespace gr::gpudsp
