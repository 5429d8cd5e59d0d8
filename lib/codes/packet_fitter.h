// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/demodulator.h"
#include "codes/replica_fitter.h"

namespace gr::gpudsp {

/// Samples in host memory in the signal's format, at the positions `held` of the stream.
struct host_samples {
    const void* data;
    interval held;
    dc_view dc{};
};

/// Coherent refinement: measures packets again, from the samples and their complex replicas.
/// Packets are few beside the lags that were searched, so this runs on the CPU for any back end.
///
/// Samples that are not held count as 0.
class packet_fitter
{
public:
    packet_fitter(const code_search_config& config, int threads);

    /// Sets `fit` of each peak, unless its phase wanders or its carrier is out of range.
    void refit(std::vector<code_peak>& peaks, const std::vector<named_code>& codes,
               const host_samples& samples);

    /// The fit around the peak's lag and carrier, however poor.
    replica_fit measure(const code_peak& peak, const named_code& code, const host_samples& samples,
                        double max_offset, std::size_t worker = 0);

    /// What a peak keeps of a fit.
    coherent_fit summary(const replica_fit& fit) const;

private:
    fsk_signal d_signal;
    double d_max_offset; ///< Hz
    thread_pool d_pool;
    std::vector<replica_fitter> d_fitters; ///< One for each worker.
};

/// The interval `wanted` as finite cf32 samples, without DC and with the signal's offset at 0.
std::vector<cfloat> baseband_of(const fsk_signal& signal, const host_samples& samples,
                                const interval& wanted);

} // namespace gr::gpudsp
