// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/recogniser.h"

#include "classify/features.h"

namespace gr::gpudsp::classify {

namespace {

/// Below this the model is torn between many labels, so the signal is like none.
constexpr float least_confidence = 0.35F;

bool is_one_of(const std::string& label, std::initializer_list<const char*> names)
{
    return std::find(names.begin(), names.end(), label) != names.end();
}

sighting label_of(const candidate& found, const model& trained)
{
    const measurement measured = measure(found, trained.ranker);
    const values odds = trained.labeller.probabilities(measured.features);
    const std::size_t best = std::max_element(odds.begin(), odds.end()) - odds.begin();
    sighting seen{found.kind,       found.time,           found.place, found.power,
                  found.signal.snr, trained.labels[best], odds[best]};
    // The ripple of a real noise floor is never quite like the simulator's.
    const bool faint = found.signal.snr < 1 && found.kind != presence::burst;
    const auto noise = std::find(trained.labels.begin(), trained.labels.end(), "noise");
    if (faint && noise != trained.labels.end() && odds[noise - trained.labels.begin()] > 0.15F)
        seen.label = "noise";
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

template <class Test>
void drop(std::vector<sighting>& all, Test&& test)
{
    all.erase(std::remove_if(all.begin(), all.end(), test), all.end());
}

/// A hump of the floor is a signal only if it has a modulation of its own width. Noise with narrow
/// signals on it has none. If it is one, the ripple on top of it is not.
void settle_filling(std::vector<sighting>& all)
{
    if (all.empty() || all.front().kind != presence::filling)
        return;
    const sighting wide = all.front();
    const bool own_symbols = wide.symbol_rate > 0.15 * wide.place.width();
    if (!own_symbols && wide.label != "ofdm" && !(wide.label == "fm" && wide.confidence > 0.9)) {
        all.erase(all.begin());
        return;
    }
    drop(all, [&](const sighting& other) {
        const bool ripple = other.snr < 2 || (other.kind == presence::steady &&
                                              other.place.width() > 0.2 * wide.place.width());
        return other.kind != presence::filling && other.place.overlap(wide.place) > 0 && ripple;
    });
}

} // namespace

std::vector<sighting> recognise(series samples, finder& search, const model& trained,
                                thread_pool& pool)
{
    const bool has_holes =
        !std::isfinite(mean_of(samples, [](cfloat z) { return z.real() * 0 + z.imag() * 0; }));
    std::vector<sighting> all;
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
    // A burst of noise is somebody's signal, unless the whole floor moved, or only seemed to.
    drop(all, [&](const sighting& seen) {
        return seen.label == "noise" &&
               (seen.kind != presence::burst || has_holes || seen.snr < 1 ||
                seen.place.width() > 0.6 * search.range().width());
    });
    for (sighting& seen : all)
        if (seen.label == "noise")
            seen.label = "unknown";
    return all;
}

} // namespace gr::gpudsp::classify
