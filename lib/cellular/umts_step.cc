// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/inner_steps.h>

#include "cellular/umts_frames.h"

namespace gr::gpudsp {

std::function<umts_peaks(const cfloat*, std::size_t)> plan_umts_frame_search(device& on,
                                                                             double sample_rate)
{
    const auto frames =
        std::make_shared<umts_frames>(on, settings_of(radio_system::umts, {sample_rate, 0, 0.0}));
    return [frames](const cfloat* samples, std::size_t count) {
        frames->baseband().load(
            {samples, sample_format::cf32, {0, static_cast<std::int64_t>(count)}});
        umts_peaks peaks;
        for (const umts_frames::peak& peak : frames->search(0, 0))
            peaks.emplace_back(peak.start, peak.squared_score);
        return peaks;
    };
}

} // namespace gr::gpudsp
