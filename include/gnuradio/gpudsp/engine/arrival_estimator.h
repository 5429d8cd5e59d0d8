// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

namespace gr::gpudsp {

struct arrival {
    std::int64_t lag = 0;  ///< The first bit begins at sample `lag + fraction`.
    double fraction = 0;   ///< From -0.5 to 0.5.
    double time_sigma = 0; ///< Standard error of that time, in seconds.
    double score = 0;      ///< Correlation coefficient, from 0 to 1.
    int polarity = 1;
    double snr = 0;   ///< dB: the packet's power over the noise power in one sample.
    double power = 0; ///< dB: the packet's mean square, where a full-scale complex tone is 0.
    double frequency_offset = 0; ///< Hz from the signal's offset.

    double bit_rate_error = 0; ///< Parts per million too fast, or 0 if it was not measured.

    /// Seconds from the first bit to the start of an ideal packet with the same middle, and the
    /// standard error of that start. Time differences are best taken there.
    double middle_shift = 0, middle_sigma = 0;
};

/// Turns a correlation peak into an arrival time, a signal-to-noise ratio and a power.
class arrival_estimator
{
public:
    explicit arrival_estimator(const fsk_signal& signal);

    arrival operator()(const code_peak& peak) const;

private:
    /// What the demodulator makes of a packet of amplitude 1 at one SNR. All in dB.
    struct response {
        double snr;
        double fit;  ///< Energy of d that the replica explains, over the rest.
        double gain; ///< Sum of r u over the sum of r r.
    };

    static std::vector<response> calibrate(const fsk_signal& signal);
    response response_at(double fit) const;
    arrival measure_plain(const code_peak& peak) const;

    fsk_signal d_signal;
    std::vector<response> d_responses; ///< In order of SNR.
    double d_interpolation_error;      ///< Samples
};

} // namespace gr::gpudsp
