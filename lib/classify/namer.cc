// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/namer.h"

#include "classify/pulse_timing.h"
#include "core/nvtx_range.h"

namespace gr::gpudsp::classify {

namespace {

/// Below this the model is torn between many labels, so the signal is like none.
constexpr float least_confidence = 0.35F;

/// Below this the likeliest symbol rate is nearly always wrong.
constexpr float least_rate_odds = 0.06F;

bool is_mere_line(const detection& seen) { return seen.place.width() * seen.time.size() < 160; }

/// A real noise floor, with its ripple and its spurs, is never quite like the simulator's. So a
/// steady candidate must also show some evidence of its own.
std::string checked_label(const detection& seen, const measurement& measured, float noise_odds)
{
    const bool mere_line = is_mere_line(seen);
    const bool faint = seen.snr < 1;
    // So faint a signal is nearly Gaussian too, and only the model can tell.
    if ((measured.gaussian && !faint) || (faint && noise_odds > (measured.gaussian ? 0.25F : 0.3F)))
        return "noise";
    if (seen.label == "cw" || (mere_line && seen.label == "am"))
        return "cw";
    if (is_one_of(seen.label, {"ook", "am"}) && seen.snr < 2.5 && measured.line_share < 0.04)
        return "noise";
    // Beats between spurs can pass for a cyclic prefix.
    const bool unproven = seen.label == "ofdm" ? seen.confidence < 0.95 : measured.rate_odds < 0.6;
    if ((mere_line && seen.snr < 4) || (seen.snr < 0.18 && unproven))
        return "noise";
    return seen.kind == presence::filling && unproven && seen.label != "fm" ? "noise" : seen.label;
}

detection label_of(const candidate& found, const measurement& measured, const model& trained)
{
    const values odds(measured.odds, measured.odds + trained.labels.size());
    const std::size_t best = argmax(odds);
    detection seen{found.kind,       found.time,           found.place, found.power,
                   found.signal.snr, trained.labels[best], odds[best]};
    const auto odds_of = [&](const char* label) {
        const auto at = std::find(trained.labels.begin(), trained.labels.end(), label);
        return at == trained.labels.end() ? 0 : odds[at - trained.labels.begin()];
    };
    if (found.kind != presence::burst)
        seen.label = checked_label(seen, measured, odds_of("noise"));
    // A bare line is a carrier, be it a spur or one whose modulation does not show.
    if (seen.label == "cw" && is_mere_line(seen) && seen.snr > 10)
        seen.confidence =
            std::min(odds_of("cw") + odds_of("am") + odds_of("fm") + odds_of("noise"), 1.0F);
    if (!(seen.confidence >= least_confidence) && seen.label != "noise") {
        seen.label = "unknown";
        seen.confidence = std::isfinite(odds[best]) ? 1 - odds[best] : 0;
    }
    // One pulse, however it splatters, is too brief to show a constellation or tones.
    if (found.kind == presence::burst && found.looks() < 48 &&
        is_one_of(seen.label, {"2fsk", "4fsk", "8fsk", "gmsk", "bpsk", "qpsk", "pi4dqpsk", "8psk",
                               "qam16", "qam64"}))
        seen.label = "unknown";
    seen.flat = measured.flat;
    if (seen.label == "ofdm")
        seen.symbol_rate =
            measured.block_rate * (measured.in_strip ? found.signal.strip_rate : found.signal.rate);
    else if (seen.label == "chirp")
        seen.symbol_rate = measured.chirp_rate * found.signal.rate;
    else if (seen.label == "ook")
        seen.symbol_rate = pulse_rate(found.signal, measured.symbol_rate) * found.signal.rate;
    else if (!is_one_of(seen.label, {"cw", "am", "fm", "ssb", "noise"}) &&
             measured.rate_odds > (seen.label == "unknown" ? 0.8F : least_rate_odds))
        seen.symbol_rate = measured.symbol_rate * found.signal.rate;
    return seen;
}

} // namespace

std::vector<detection> namer::name(const std::vector<candidate>& found)
{
    const nvtx_range profiled("label");
    const std::vector<measurement> measured = d_meter->measure(found);
    std::vector<detection> named(found.size());
    for (std::size_t i = 0; i < found.size(); ++i)
        named[i] = label_of(found[i], measured[i], d_model);
    return named;
}

} // namespace gr::gpudsp::classify
