// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/ghost_filter.h"

#include "correlate/fsk_waveform.h"

#include <algorithm>
#include <tuple>

namespace gr::gpudsp {

namespace {

/// A ghost's share is 1, but fading or a collision on a part of the packet lowers it. Two equal
/// packets of codes that share half of their bits, at the very same lag, have 0.5.
constexpr double certain_share = 0.6;

/// From this share on, the rest of a peak must pass the threshold by itself. Unrelated codes
/// rarely reach it, so they lose no sensitivity.
constexpr double doubtful_share = 1.0 / 3;

/// Equal bits less unequal ones, where `b` begins `shift` bits after `a`.
std::int64_t agreement(const std::vector<std::uint8_t>& a, const std::vector<std::uint8_t>& b,
                       std::int64_t shift)
{
    const std::int64_t first = std::max<std::int64_t>(shift, 0);
    const std::int64_t end =
        std::min(static_cast<std::int64_t>(a.size()), shift + static_cast<std::int64_t>(b.size()));
    std::uint16_t unequal = 0; // It holds the longest code, and is the quickest to vectorise.
    for (std::int64_t i = first; i < end; ++i)
        unequal += a[i] ^ b[i - shift];
    return std::max<std::int64_t>(end - first, 0) - 2 * std::int64_t{unequal};
}

} // namespace

/// Of the replica that fits best.
double ghost_filter::gain(const code_peak& peak) const
{
    return d_coherent ? peak.fit.amplitude : peak.rd / peak.rr;
}

/// The energy that this replica explains, which compares codes of any lengths.
double ghost_filter::strength(const code_peak& peak) const
{
    const double energy =
        d_coherent ? static_cast<double>(d_config.codes[peak.code].bits.size()) : peak.rr;
    // A code and its inverse differ by rounding alone.
    return gain(peak) * gain(peak) * energy * (peak.polarity > 0 ? 1 : 1 - 1e-5);
}

bool ghost_filter::beats(const code_peak& peak, const code_peak& other) const
{
    return std::tuple(strength(peak), other.code) > std::tuple(strength(other), peak.code);
}

const std::vector<std::uint8_t>& ghost_filter::bits_of(std::uint32_t code)
{
    const std::vector<std::uint8_t>& sent = d_config.codes[code].bits;
    if (d_coherent || d_config.signal.modulation == keying::fsk)
        return sent;
    std::vector<std::uint8_t>& shown = d_bits[code];
    if (shown.empty())
        shown = demodulated_bits(d_config.signal, sent);
    return shown;
}

double ghost_filter::share_explained(const code_peak& peak, const code_peak& source)
{
    const std::vector<std::uint8_t>& own = bits_of(peak.code);
    const double later = static_cast<double>(peak.lag - source.lag) +
                         (d_coherent ? peak.fit.delay - source.fit.delay : 0);
    const std::int64_t shift = std::llround(later / d_config.signal.samples_per_bit());
    const double likeness = static_cast<double>(agreement(bits_of(source.code), own, shift)) /
                            static_cast<double>(own.size());
    const double share = gain(source) * likeness / gain(peak);
    return d_coherent ? std::abs(share) : share;
}

bool ghost_filter::is_ghost(const code_peak& peak, double threshold)
{
    const double band = 2 * d_config.signal.deviation + d_config.signal.bit_rate;
    std::vector<const code_peak*> sources;
    const auto end = d_peaks.lower_bound(peak.lag + d_longest);
    for (auto near = d_peaks.upper_bound(peak.lag - d_longest); near != end; ++near)
        if (const code_peak& other = near->second; other.code != peak.code &&
                                                   std::abs(other.carrier - peak.carrier) < band &&
                                                   beats(other, peak))
            sources.push_back(&other);
    // Among the many ghosts of a shared preamble, the packet itself is the strongest.
    const auto is_weaker = [&](const code_peak* a, const code_peak* b) { return beats(*b, *a); };
    if (!sources.empty())
        std::iter_swap(sources.begin(),
                       std::max_element(sources.begin(), sources.end(), is_weaker));

    const double height = d_config.threshold
                              ? std::abs(peak.rd) / std::sqrt(double{peak.rr} * peak.dd)
                              : peak.significance;
    const double least = std::clamp(1 - threshold / height, doubtful_share, certain_share);
    return std::any_of(sources.begin(), sources.end(), [&](const code_peak* source) {
        return share_explained(peak, *source) >= least;
    });
}

std::vector<code_peak> ghost_filter::settle(std::int64_t searched, double threshold)
{
    std::vector<code_peak> real;
    for (auto next = d_peaks.lower_bound(d_settled);
         next != d_peaks.end() && next->first < settled(searched); ++next)
        if (!is_ghost(next->second, threshold))
            real.push_back(next->second);
    d_settled = std::max(d_settled, settled(searched));
    pass(d_settled);
    return real;
}

void ghost_filter::pass(std::int64_t lag)
{
    d_peaks.erase(d_peaks.begin(), d_peaks.lower_bound(lag - d_longest));
}

void ghost_filter::forget(std::uint32_t code)
{
    for (auto next = d_peaks.begin(); next != d_peaks.end();)
        next = next->second.code == code ? d_peaks.erase(next) : std::next(next);
    d_bits.erase(code);
}

void ghost_filter::reset()
{
    d_peaks.clear();
    d_settled = nothing_settled;
}

} // namespace gr::gpudsp
