// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"
#include "classify/model.h"

namespace gr::gpudsp::classify {

/// Measures isolated signals on a back end, many at once.
class meter
{
public:
    virtual ~meter() = default;

    /// Waits for the work.
    virtual std::vector<measurement> measure(const std::vector<candidate>& found) = 0;

    static std::unique_ptr<meter> make(cpu_device& cpu, const model& trained);
    static std::unique_ptr<meter> make(cuda_device& gpu, const model& trained);
};

/// For a candidate whose samples and strip have been copied to `samples`, end to end.
inline signal_view view_of(const candidate& found, kernel_complex* samples)
{
    const isolated& signal = found.signal;
    const auto size = static_cast<int>(signal.samples.size());
    return {{samples, size},
            signal.width,
            static_cast<float>(signal.snr),
            found.kind == presence::burst,
            {samples + size, static_cast<int>(signal.strip.size())}};
}

inline std::size_t samples_in(const isolated& signal)
{
    return signal.samples.size() + signal.strip.size();
}

inline void copy_samples(const isolated& signal, kernel_complex* to)
{
    auto* samples = reinterpret_cast<cfloat*>(to);
    std::copy(signal.strip.begin(), signal.strip.end(),
              std::copy(signal.samples.begin(), signal.samples.end(), samples));
}

/// A candidate's cycle frequencies, in cycles a sample of its own, and their rows of features.
std::pair<values, values> rate_guesses_of(const candidate& found);

} // namespace gr::gpudsp::classify
