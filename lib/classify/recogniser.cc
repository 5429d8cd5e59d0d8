// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/recogniser.h"

#include "classify/features.h"
#include "core/algorithms.h"
#include "core/nvtx_range.h"

namespace gr::gpudsp::classify {

namespace {

/// Below this the model is torn between many labels, so the signal is like none.
constexpr float least_confidence = 0.35F;

bool is_one_of(const std::string& label, std::initializer_list<const char*> names)
{
    return std::find(names.begin(), names.end(), label) != names.end();
}

/// A real noise floor, with its ripple and its spurs, is never quite like the simulator's. So a
/// steady candidate must also show some evidence of its own.
std::string checked_label(const detection& seen, const measurement& measured, float noise_odds)
{
    const bool mere_line = seen.place.width() * seen.time.size() < 160;
    const bool faint = seen.snr < 1;
    // So faint a signal is nearly Gaussian too, and only the model can tell.
    if ((measured.gaussian && !faint) ||
        (faint && noise_odds > (measured.gaussian ? 0.05F : 0.15F)))
        return "noise";
    if (seen.label == "cw" || (mere_line && seen.label == "am"))
        return "cw";
    if (is_one_of(seen.label, {"ook", "am"}) && seen.snr < 2.5 && measured.line_share < 0.04)
        return "noise";
    // Beats between spurs can pass for a cyclic prefix.
    const bool unproven = seen.label == "ofdm" ? seen.confidence < 0.95 : measured.rate_odds < 0.6;
    if ((mere_line && seen.snr < 4) || (seen.snr < 0.18 && unproven) ||
        (faint && seen.confidence < least_confidence))
        return "noise";
    return seen.kind == presence::filling && unproven && seen.label != "fm" ? "noise" : seen.label;
}

detection label_of(const candidate& found, const model& trained)
{
    const nvtx_range profiled("label");
    const measurement measured = measure(found, trained.ranker);
    const values odds = trained.labeller.probabilities(measured.features);
    const std::size_t best = argmax(odds);
    detection seen{found.kind,       found.time,           found.place, found.power,
                   found.signal.snr, trained.labels[best], odds[best]};
    const auto noise = std::find(trained.labels.begin(), trained.labels.end(), "noise");
    const float noise_odds =
        noise == trained.labels.end() ? 0 : odds[noise - trained.labels.begin()];
    if (found.kind != presence::burst)
        seen.label = checked_label(seen, measured, noise_odds);
    if (!(odds[best] >= least_confidence) && seen.label != "noise") {
        seen.label = "unknown";
        seen.confidence = std::isfinite(odds[best]) ? 1 - odds[best] : 0;
    }
    if (seen.label == "ofdm")
        seen.symbol_rate = measured.block_rate;
    else if (!is_one_of(seen.label, {"cw", "am", "fm", "unknown", "noise"}))
        seen.symbol_rate = measured.symbol_rate;
    return seen;
}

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

/// The two sides of OFDM's empty middle, or tones of FSK too faint to show that they alternate.
bool are_halves(const detection& a, const detection& b)
{
    const double gap = -a.place.overlap(b.place) / std::max(a.place.width(), b.place.width());
    if (a.label != b.label ||
        a.time.overlap(b.time) < 0.8 * std::max(a.time.size(), b.time.size()) ||
        std::abs(a.symbol_rate - b.symbol_rate) > 0.01 * a.symbol_rate)
        return false;
    if (a.label == "ofdm")
        return gap < 0.15;
    return is_one_of(a.label, {"2fsk", "4fsk"}) && gap < 0.5 && std::max(a.snr, b.snr) < 1;
}

void join_halves(std::vector<detection>& all)
{
    for (std::size_t i = 0; i < all.size(); ++i)
        for (std::size_t j = i + 1; j < all.size(); ++j)
            if (are_halves(all[i], all[j])) {
                all[i].place = all[i].place.joined(all[j].place);
                all[i].power += all[j].power;
                all.erase(all.begin() + static_cast<std::ptrdiff_t>(j));
                j = i;
            }
}

std::vector<detection> recognise_unbroken(series samples, finder& search, const model& trained,
                                          thread_pool& pool)
{
    std::vector<detection> all;
    std::vector<candidate> waiting;
    const auto label_waiting = [&] {
        const std::size_t first = all.size();
        all.resize(first + waiting.size());
        pool.for_each(waiting.size(), [&](std::size_t i, std::size_t) {
            all[first + i] = label_of(waiting[i], trained);
        });
        waiting.clear();
    };
    search.run(std::move(samples), [&](candidate found) {
        waiting.push_back(std::move(found));
        if (waiting.size() == 4 * pool.size())
            label_waiting();
    });
    label_waiting();

    settle_filling(all);
    join_halves(all);
    // A burst of noise is somebody's signal, unless the whole floor moved.
    erase_if(all, [&](const detection& seen) {
        return seen.label == "noise" && (seen.kind != presence::burst || seen.snr < 1 ||
                                         seen.place.width() > 0.6 * search.range().width());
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

std::vector<detection> recognise(series samples, finder& search, const model& trained,
                                 thread_pool& pool)
{
    std::vector<detection> all;
    for (const span& interval : finite_intervals(samples)) {
        series part(samples.data() + interval.begin, samples.data() + interval.end);
        for (detection& seen : recognise_unbroken(std::move(part), search, trained, pool)) {
            seen.time = {interval.begin + seen.time.begin, interval.begin + seen.time.end};
            all.push_back(std::move(seen));
        }
    }
    return all;
}

} // namespace gr::gpudsp::classify
