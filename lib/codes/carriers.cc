// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/carriers.h"

#include "codes/fsk_waveform.h"
#include "core/arguments.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_carriers = 256;
constexpr double usual_max_offset = 20e3;

/// A carrier that is this far off costs about 1 dB.
double tolerance(const fsk_signal& signal)
{
    return signal.modulation == keying::fsk ? std::min(signal.deviation, signal.bit_rate) / 4
                                            : signal.bit_rate / 12;
}

/// Carriers of the grid on either side of an offset.
double steps_aside(const code_search_config& config)
{
    return std::max(std::ceil((config.max_offset.value_or(0) / tolerance(config.signal) - 1) / 2),
                    0.0);
}

} // namespace

std::vector<double> carriers_of(const code_search_config& config, const std::string& owner)
{
    const argument_check check(owner);
    const fsk_signal& signal = config.signal;
    check.within("max_offset", config.max_offset.value_or(0), 0, signal.sample_rate / 2);
    std::vector<double> centres{0};
    for (const double offset : config.other_offsets) {
        centres.push_back(offset - signal.offset);
        validated_for_samples(tuned(signal, centres.back()), owner);
    }
    const double count = centres.size() * (2 * steps_aside(config) + 1);
    check.that(count <= most_carriers, "the number of carriers for these offsets and max_offset",
               count, text("at most ", most_carriers));

    const auto steps = static_cast<int>(steps_aside(config));
    const double spacing = 2 * config.max_offset.value_or(0) / (2 * steps + 1);
    std::vector<double> carriers;
    for (const double centre : centres)
        for (int step = -steps; step <= steps; ++step)
            carriers.push_back(centre + step * spacing);
    return carriers;
}

double carrier_uncertainty(const code_search_config& config)
{
    // On a grid, the packet may fit a neighbour of its nearest carrier best.
    const double asked = steps_aside(config) > 0 ? 3 * tolerance(config.signal)
                                                 : config.max_offset.value_or(usual_max_offset);
    return std::min(asked, 0.75 * config.signal.bit_rate);
}

} // namespace gr::gpudsp
