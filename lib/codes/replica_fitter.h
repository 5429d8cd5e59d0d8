// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cpu_device.h"
#include "core/cpu_fft.h"

#include <array>
#include <map>

namespace gr::gpudsp {

/// x[n] = amplitude * replica[n - reach - delay] * exp(j (2 pi frequency n + phase)) + noise
struct replica_fit {
    double delay = 0;     ///< Samples
    double frequency = 0; ///< Cycles a sample.
    double sigma = 0;     ///< Standard error of the delay.
    double amplitude = 0; ///< RMS of the fitted replica.
    double noise = 0;    ///< Power in one sample of white noise as dense as that under the replica.
    double score = 0;    ///< Correlation coefficient.
    bool peaked = false; ///< There is a maximum within the reach. If not, nothing here is valid.
    bool steady = false; ///< One amplitude and phase hold over the whole replica.
};

/// The maximum-likelihood fit of a complex replica whose place is known to a part of its
/// correlation's main lobe. It runs on the CPU, and one thread may use it at a time.
class replica_fitter
{
public:
    /// `x` is finite, and covers the replica and `reach` samples on either side.
    /// Frequencies are tried within `max_frequency` cycles a sample of 0.
    replica_fit operator()(const std::vector<cfloat>& x, const std::vector<cfloat>& replica,
                           std::size_t reach, double max_frequency);

private:
    const cpu_fft& transform_of(std::size_t size);
    cfloat* room(std::size_t index, std::size_t size);
    double find_frequency(const std::vector<cfloat>& chunks, double max_frequency);

    cpu_device d_host{1};
    std::map<std::size_t, cpu_fft> d_transforms;
    std::array<buffer<cfloat>, 4> d_rooms; ///< The signal, the replica, and their spectra.
};

} // namespace gr::gpudsp
