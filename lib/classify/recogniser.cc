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

/// A side lobe that is too faint to show its tie to the main one has that one's symbol rate, a
/// multiple of it, or none. Sharp pulses also leave lines and splatter far away, which end when
/// they do.
bool is_side_lobe(const detection& weak, const detection& strong)
{
    if (strong.symbol_rate == 0 ||
        weak.time.overlap(strong.time) < 0.8 * hull(weak.time, strong.time).size())
        return false;
    if (strong.label == "ook" && strong.kind == presence::burst && weak.label == "cw")
        return weak.power < 1e-3 * strong.power;
    if (strong.label == "ook" && strong.kind == presence::burst &&
        weak.place.width() > 3 * strong.place.width())
        return weak.power < 0.1 * strong.power;
    if (weak.snr >= 1.2 || weak.place.width() < 0.3 * strong.symbol_rate)
        return false;
    const double multiple = weak.symbol_rate / strong.symbol_rate;
    if (multiple > 1.5 && std::abs(std::remainder(multiple, 1.0)) < 2e-3)
        return weak.power < 0.25 * strong.power;
    return weak.power < 0.08 * strong.power &&
           -weak.place.overlap(strong.place) < 3 * strong.symbol_rate &&
           (share_a_rate(strong, weak) || weak.symbol_rate == 0 || weak.label == "unknown");
}

/// The outer lines of FM by a tone may be gathered apart from the inner ones.
bool is_inner_part(const detection& inner, const detection& outer)
{
    return outer.label == inner.label && outer.place.low < inner.place.low &&
           outer.place.high > inner.place.high && are_near(outer.power, inner.power, 2) &&
           outer.time.overlap(inner.time) > 0.8 * hull(outer.time, inner.time).size();
}

void drop_parts(std::vector<detection>& all)
{
    const std::vector<detection> signals = all;
    erase_if(all, [&](const detection& part) {
        return std::any_of(signals.begin(), signals.end(), [&](const detection& whole) {
            return is_side_lobe(part, whole) || is_inner_part(part, whole);
        });
    });
}

/// The parts that OFDM's empty middle and its pilots leave lie closer than two channels do. A
/// narrow part shows no prefix, and a pilot is a line, but each carrier has about the same power.
bool is_ofdm_part(const detection& part, const detection& whole)
{
    if (&part == &whole || part.label.empty() ||
        whole.time.overlap(part.time) < 0.8 * hull(whole.time, part.time).size())
        return false;
    const double width = whole.place.width(), gap = -whole.place.overlap(part.place);
    // A part without a rate is one of a few carriers.
    const double spacing = whole.symbol_rate > 0 ? 1.2 * whole.symbol_rate : width / 12;
    if (part.label == "ofdm" && share_a_rate(whole, part))
        return gap < std::max(0.08 * std::max(width, part.place.width()), 2.5 * spacing);
    // The width that it would have at the density of the whole.
    const double spread = part.power / whole.power * width;
    const bool like_it = part.label == "ofdm" && part.symbol_rate == 0 && gap < 0.07 * width;
    return (part.place.width() < 0.5 * width || like_it) && spread > part.place.width() / 3 &&
           spread < 3 * std::max(part.place.width(), spacing) &&
           gap <
               (is_one_of(part.label, {"unknown", "noise"}) ? 0.08 : 0.02) * width + 1.25 * spacing;
}

void join_ofdm_parts(std::vector<detection>& all)
{
    for (detection& whole : all)
        while (whole.label == "ofdm") {
            const auto part = std::find_if(all.begin(), all.end(), [&](const detection& each) {
                return is_ofdm_part(each, whole);
            });
            if (part == all.end())
                break;
            whole.place = whole.place.joined(part->place);
            whole.power += part->power;
            part->label.clear();
        }
    erase_if(all, [](const detection& seen) { return seen.label.empty(); });
}

void drop_noise(std::vector<detection>& all, band range)
{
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
        settle_filling(own);
        join_ofdm_parts(own);
        drop_noise(own, d_finder.range());
        drop_parts(own);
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
