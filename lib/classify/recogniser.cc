// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/recogniser.h"

#include "core/algorithms.h"
#include "core/nvtx_range.h"
#include "core/stored_sample.h"

#include <utility>

namespace gr::gpudsp::classify {

namespace {

/// A hump of the floor is a signal only if it has a modulation of its own width. Noise with narrow
/// signals on it has none. If it is one, the ripple on top of it is not.
void settle_filling(std::vector<detection>& all)
{
    if (all.empty() || all.front().kind != presence::filling)
        return;
    const detection wide = all.front();
    const bool own_symbols =
        wide.symbol_rate > (wide.label == "unknown" ? 0.4 : 0.15) * wide.place.width();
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

bool share_a_rate(const detection& a, const detection& b)
{
    return a.symbol_rate > 0 && std::abs(a.symbol_rate - b.symbol_rate) < 0.01 * a.symbol_rate;
}

/// A side lobe that is too faint to show its tie to the main one has that one's symbol rate, or
/// none.
void drop_side_lobes(std::vector<detection>& all)
{
    const std::vector<detection> signals = all;
    erase_if(all, [&](const detection& weak) {
        return weak.snr < 1 &&
               std::any_of(signals.begin(), signals.end(), [&](const detection& strong) {
                   return strong.symbol_rate > 0 && weak.power < 0.08 * strong.power &&
                          weak.time.overlap(strong.time) >
                              0.8 * hull(weak.time, strong.time).size() &&
                          -weak.place.overlap(strong.place) < 3 * strong.symbol_rate &&
                          weak.place.width() > 0.3 * strong.symbol_rate &&
                          (share_a_rate(strong, weak) || weak.label == "unknown");
               });
    });
}

/// The two sides of OFDM's empty middle lie closer than two channels do.
void join_halves(std::vector<detection>& all)
{
    for (auto one = all.begin(); one != all.end(); ++one)
        for (auto other = one + 1; other != all.end();) {
            if (one->label != "ofdm" || other->label != "ofdm" || !share_a_rate(*one, *other) ||
                one->time.overlap(other->time) < 0.8 * hull(one->time, other->time).size() ||
                -one->place.overlap(other->place) >
                    0.08 * std::max(one->place.width(), other->place.width())) {
                ++other;
                continue;
            }
            one->place = one->place.joined(other->place);
            one->power += other->power;
            other = all.erase(other);
        }
}

void drop_noise(std::vector<detection>& all, band range)
{
    settle_filling(all);
    // A burst of noise is somebody's signal, unless the whole floor moved. So is a strong, flat
    // channel of it, unless that could be the receiver's own passband.
    erase_if(all, [&](const detection& seen) {
        const bool moved = seen.kind == presence::burst && seen.place.width() > 0.6 * range.width();
        const bool channel = seen.flat && seen.snr > 5 && range.low < 0 && !seen.place.holds(0) &&
                             seen.place.width() < 0.4;
        return seen.label == "noise" && ((seen.kind == presence::steady && !channel) ||
                                         seen.kind == presence::filling || seen.snr < 1 || moved);
    });
    for (detection& seen : all)
        if (seen.label == "noise")
            seen.label = "unknown";
}

/// What `earlier` makes of `found`, if that goes on unchanged through all `count` samples.
std::optional<detection> recalled(const candidate& found, std::size_t count,
                                  const std::shared_future<segment_findings>& earlier)
{
    const auto lasts = [&](const auto& signal) {
        return signal.kind == presence::steady && signal.time.size() == count;
    };
    if (!earlier.valid() || !lasts(found))
        return {};
    for (detection seen : earlier.get().signals) {
        if (!lasts(seen) || seen.label == "unknown" || seen.confidence < 0.8 ||
            seen.place.overlap(found.place) < 0.9 * seen.place.joined(found.place).width() ||
            std::abs(found.power / seen.power - 1) > 0.1)
            continue;
        seen.place = found.place;
        seen.power = found.power;
        seen.snr = found.signal.snr;
        return seen;
    }
    return {};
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

recogniser::recogniser(const classifier_config& config, const model& trained,
                       const engine_options& options)
    : d_format(config.format),
      d_finder(config.fft_size, config.segment, !is_complex(config.format), options),
      d_namer(d_finder.backend(), trained)
{
}

segment_findings recogniser::run(const void* stored, std::size_t count,
                                 const std::shared_future<segment_findings>& earlier)
{
    const nvtx_range profiled("modulation_classifier");
    std::vector<detection> all, own;
    std::vector<candidate> unnamed;
    const auto take = [&](candidate found) {
        own.push_back(recalled(found, count, earlier).value_or(detection()));
        if (own.back().label.empty())
            unnamed.push_back(std::move(found));
    };
    const auto name_taken = [&](std::size_t origin) {
        const std::vector<detection> named = d_namer.name(std::exchange(unnamed, {}));
        auto next = named.begin();
        for (detection& seen : own)
            if (seen.label.empty())
                seen = *next++;
        drop_noise(own, d_finder.range());
        drop_side_lobes(own);
        join_halves(own);
        for (detection& seen : std::exchange(own, {})) {
            seen.time = {origin + seen.time.begin, origin + seen.time.end};
            all.push_back(std::move(seen));
        }
    };
    if (d_finder.run(stored, d_format, count, take)) {
        name_taken(0);
        return {std::move(all), d_finder.offset_power()};
    }

    std::vector<char> copied(count * item_size(d_format));
    d_finder.backend().copy(copied.data(), stored, copied.size(), stream_id::compute);
    d_finder.backend().synchronize();
    series x(count);
    decode(d_format, copied.data(), count, x.data());
    for (const span& interval : finite_intervals(x)) {
        d_finder.run(series(x.data() + interval.begin, x.data() + interval.end), take);
        name_taken(interval.begin);
    }
    return {std::move(all), d_finder.offset_power()};
}

} // namespace gr::gpudsp::classify
