// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/recogniser.h"

#include "core/algorithms.h"

namespace gr::gpudsp::classify {

namespace {

/// A hump of the floor is a signal only if it has a modulation of its own width. Noise with narrow
/// signals on it has none. If it is one, the ripple on top of it is not.
void settle_filling(std::vector<detection>& all)
{
    if (all.empty() || all.front().kind != presence::filling)
        return;
    const detection wide = all.front();
    const bool own_symbols = wide.symbol_rate > 0.15 * wide.place.width();
    if (!own_symbols && wide.label != "ofdm" && !(wide.label == "fm" && wide.confidence > 0.9)) {
        all.erase(all.begin());
        return;
    }
    erase_if(all, [&](const detection& other) {
        const bool ripple = other.snr < 2 || (other.kind == presence::steady &&
                                              other.place.width() > 0.2 * wide.place.width());
        return other.kind != presence::filling && other.place.overlap(wide.place) > 0 && ripple;
    });
}

std::vector<detection> recognise_unbroken(series samples, finder& search, namer& names)
{
    std::vector<detection> all;
    std::vector<candidate> waiting;
    const auto label_waiting = [&] {
        for (detection& seen : names.name(waiting))
            all.push_back(std::move(seen));
        waiting.clear();
    };
    search.run(std::move(samples), [&](candidate found) {
        waiting.push_back(std::move(found));
        if (waiting.size() == names.batch())
            label_waiting();
    });
    label_waiting();

    settle_filling(all);
    // A burst of noise is somebody's signal, unless the whole floor moved.
    erase_if(all, [&](const detection& seen) {
        const bool moved =
            seen.kind == presence::burst && seen.place.width() > 0.6 * search.range().width();
        return seen.label == "noise" && (seen.kind == presence::steady ||
                                         seen.kind == presence::filling || seen.snr < 1 || moved);
    });
    for (detection& seen : all)
        if (seen.label == "noise")
            seen.label = "unknown";
    return all;
}

/// The intervals between holes of samples that are not finite. A filled hole would look like a
/// burst, so only the smallest are bridged, with the sample before them.
std::vector<span> finite_intervals(series& x)
{
    constexpr std::size_t longest_bridged = 3;
    std::vector<span> intervals;
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (!is_finite(x[i]))
            continue;
        if (intervals.empty() || i - intervals.back().end > longest_bridged)
            intervals.push_back({i, i});
        for (std::size_t& end = intervals.back().end; end <= i; ++end)
            if (end < i)
                x[end] = x[end - 1];
    }
    return intervals;
}

} // namespace

std::vector<detection> recognise(series samples, finder& search, namer& names)
{
    std::vector<detection> all;
    for (const span& interval : finite_intervals(samples)) {
        series part(samples.data() + interval.begin, samples.data() + interval.end);
        for (detection& seen : recognise_unbroken(std::move(part), search, names)) {
            seen.time = {interval.begin + seen.time.begin, interval.begin + seen.time.end};
            all.push_back(std::move(seen));
        }
    }
    return all;
}

} // namespace gr::gpudsp::classify
