// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/faint_looks.h"

#include "codes/ghost_filter.h"
#include "core/algorithms.h"
#include "core/nvtx_range.h"

namespace gr::gpudsp {

namespace {

/// A look reaches at least this far, since the path that is strongest may change.
constexpr double least_sure_bits = 32;

/// Each time that a look is made, it leaves this much of its false alarms to later times.
constexpr double share_kept = 0.1;

} // namespace

faint_looks::faint_looks(const tracker_plan& plan, const code_book& book, clean_ring& samples,
                         hidden_packets& hidden, std::optional<packet_fitter>& fitter)
    : d_plan(plan), d_book(book), d_samples(samples), d_hidden(hidden), d_fitter(fitter)
{
}

void faint_looks::hear(const code_peak& peak)
{
    d_transmitters.hear(peak);
    if (peak.significance > 0)
        drop(peak);
}

void faint_looks::forget(const code_list& codes)
{
    for (const std::uint32_t code : codes)
        d_transmitters.forget(code);
    for (auto next = d_made.begin(); next != d_made.end();)
        next =
            d_transmitters.knows(next->second.expected.code) ? std::next(next) : d_made.erase(next);
}

/// The looks for this packet.
void faint_looks::drop(const code_peak& packet)
{
    const std::int64_t apart = d_book.entry(packet.code).length - d_plan.search.slack;
    for (auto next = d_made.upper_bound(packet.lag - apart);
         next != d_made.end() && next->first < packet.lag + apart;)
        next = next->second.expected.code == packet.code ? d_made.erase(next) : std::next(next);
}

std::vector<code_peak> faint_looks::make(const std::vector<look>& looks, const interval& held,
                                         float threshold)
{
    if (!d_fitter || !d_fitter->can_time_alone() || d_plan.search.geometry.by_score)
        return {};
    const auto least_reach =
        static_cast<std::int64_t>(least_sure_bits * d_book.config().signal.samples_per_bit());
    std::vector<code_peak> found;
    std::vector<attempt*> clear;
    for (const look& due : looks) {
        if (due.sure_reach == 0 || !d_transmitters.knows(due.code))
            continue;
        attempt one{{},
                    d_transmitters.prior(due.code, due.carrier),
                    std::min(std::max(due.sure_reach, least_reach), d_plan.margin)};
        one.expected.lag = due.begin + due.tiles * d_plan.margin;
        one.expected.code = due.code;
        one.expected.carrier = due.carrier;
        one.expected.polarity = d_transmitters.polarity(due.code);
        drop(one.expected);
        attempt& kept = d_made.emplace(one.expected.lag, one)->second;
        look_under(kept, held, threshold, found);
        if (kept.subtracted == 0)
            clear.push_back(&kept);
    }
    for (const code_peak& peak : look_in_the_clear(clear, threshold))
        found.push_back(peak);
    finish(found, held);
    return found;
}

std::vector<code_peak> faint_looks::repeat(const interval& held, float threshold)
{
    std::vector<code_peak> found;
    for (auto& [lag, one] : d_made)
        if (d_book.holds(one.expected.code))
            look_under(one, held, threshold, found);
    finish(found, held);
    std::stable_sort(found.begin(), found.end(), ascending(&code_peak::lag));
    return found;
}

faint_look faint_looks::spend(attempt& one, float threshold) const
{
    const fsk_signal& signal = d_book.config().signal;
    // All told, noise passes half as often as it does in a plain look.
    const double chance = std::min(
        false_alarms_at(threshold, signal.bit_rate) * d_plan.margin / signal.sample_rate, 0.01);
    const double share = one.share_left * (1 - share_kept);
    one.share_left *= share_kept;
    return d_fitter->look_for(one.prior, d_book.config().codes[one.expected.code].bits.size(),
                              one.reach, share * chance);
}

/// Each look gets a hop around its prediction.
std::vector<code_peak> faint_looks::look_in_the_clear(const std::vector<attempt*>& looks,
                                                      float threshold)
{
    if (looks.empty())
        return {};
    const nvtx_range profiled("tracker coherent look");
    const std::int64_t hop = d_plan.looks.geometry.hop, centre = d_plan.guard + d_plan.margin;
    std::vector<std::int64_t> origins;
    std::vector<code_peak> peaks;
    std::vector<faint_look> faint;
    for (attempt* one : looks) {
        peaks.emplace_back(one->expected).lag =
            static_cast<std::int64_t>(origins.size()) * hop + centre;
        origins.push_back(one->expected.lag - centre);
        faint.push_back(spend(*one, threshold));
    }
    const held_input input = d_samples.stage(origins, hop);
    d_fitter->look(peaks, faint, d_samples.view_of(input), input.dc);
    erase_if(peaks, [](const code_peak& peak) { return !peak.fit.valid; });
    for (code_peak& peak : peaks)
        peak.lag = origins.at(peak.lag / hop) + peak.lag % hop;
    return peaks;
}

/// Does nothing unless more strong packets overlap the look than it was last made without.
void faint_looks::look_under(attempt& one, const interval& held, float threshold,
                             std::vector<code_peak>& found)
{
    const std::vector<code_peak> strong = d_hidden.strong_over(one.expected);
    if (strong.size() <= one.subtracted)
        return;
    const nvtx_range profiled("tracker coherent look");
    one.subtracted = strong.size();
    std::vector<code_peak> peaks{one.expected};
    const faint_look faint = spend(one, threshold);
    d_fitter->look(peaks, {faint}, d_hidden.samples_without(strong, one.lags(), held), {});
    ghost_filter likeness(d_book.config(), d_plan.search.longest, ghost_filter::correlated::d);
    const auto may_be_source = [&](const code_peak& packet) {
        return likeness.may_be_left_of(packet, peaks[0]);
    };
    if (peaks[0].fit.valid && std::none_of(strong.begin(), strong.end(), may_be_source))
        found.push_back(peaks[0]);
}

/// Gives fitted peaks the fields that the demodulator would.
void faint_looks::finish(std::vector<code_peak>& peaks, const interval& held) const
{
    for (code_peak& peak : peaks) {
        // The schedule predicts from whole lags.
        const double whole = std::round(peak.fit.delay);
        peak.lag += static_cast<std::int64_t>(whole);
        peak.fit.delay -= whole;
        peak.rd = std::sqrt(peak.fit.snr / (1 + peak.fit.snr));
        peak.rr = peak.dd = 1;
    }
    erase_if(peaks, [&](const code_peak& peak) { return !d_book.lies_within(peak, held.end); });
}

} // namespace gr::gpudsp
