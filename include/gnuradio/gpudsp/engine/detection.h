// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/arrival_estimator.h>
#include <gnuradio/gpudsp/engine/sample_clock.h>

#include <algorithm>

namespace gr::gpudsp {

/// A peak with what places it in a whole stream.
struct dated_peak {
    std::string code;
    code_peak peak;     ///< Its lag counts from the start of the stream.
    timestamp time;     ///< Of the lag.
    double sample_rate; ///< Hz
};

/// Dates a peak of a search that began at sample `origin` of the stream.
inline dated_peak date_peak(code_peak peak, const code_search_config& config,
                            const sample_clock& clock, std::uint64_t origin = 0)
{
    // A packet may begin just before the search did.
    const std::int64_t early = std::min<std::int64_t>(peak.lag, 0);
    peak.lag += static_cast<std::int64_t>(origin);
    return {config.codes[peak.code].name, peak,
            clock.time_of(peak.lag - early, static_cast<double>(early)), config.signal.sample_rate};
}

/// Calls visit(name, value) for each field that users see of a detection. A value is a string, a
/// long or a double.
template <class Visitor>
void visit_detection(const dated_peak& dated, const arrival_estimator& estimate, Visitor&& visit)
{
    const arrival measured = estimate(dated.peak);
    // A coherent fit may have moved to another whole lag than the one that was dated.
    const double later = static_cast<double>(measured.lag - dated.peak.lag) + measured.fraction;
    visit("code", dated.code);
    visit("sample", static_cast<double>(measured.lag) + measured.fraction);
    visit_time(dated.time + later / dated.sample_rate, visit);
    visit("time_sigma", measured.time_sigma);
    visit("score", measured.score);
    visit("polarity", static_cast<long>(measured.polarity));
    visit("snr", measured.snr);
    visit("power", measured.power);
    visit("frequency_offset", measured.frequency_offset);
    visit("bit_rate_error", measured.bit_rate_error);
    visit("middle_shift", measured.middle_shift);
    visit("middle_sigma", measured.middle_sigma);
}

} // namespace gr::gpudsp
