// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "correlate/template_passes.h"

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

/// Moves a frequency of a stream to 0, filters it, and takes values at any even spacing.
class resampler
{
public:
    /// Output j lies at `first + j * ratio` in the input. `frequency` is in cycles a sample.
    resampler(device& on, const impulse_response& filter, double ratio, double frequency,
              double first = 0);

    /// The input that `outputs` read.
    stretch inputs_for(const stretch& outputs) const;

    /// The number of outputs that read nothing from `end` on.
    std::int64_t outputs_within(std::int64_t end) const;

    /// Queues `outputs`, with the input's sample `origin` counted as 0.
    void run(stream_view input, const stretch& outputs, cfloat* out, std::int64_t origin = 0);

private:
    device& d_device;
    buffer<point> d_taps;
    resample_pass d_pass{};
};

} // namespace gr::gpudsp
