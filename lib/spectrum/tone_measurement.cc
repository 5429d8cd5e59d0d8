// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum_measurements.h>

#include "core/arguments.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

enum class role : char { noise, dc, tone, harmonic };

/// What each bin is counted as. The first claim on a bin stands.
struct bin_roles {
    std::vector<role> of;
    std::int64_t fft_size;
    bool two_sided;

    std::int64_t dc() const { return two_sided ? fft_size / 2 : 0; }

    /// Where a tone appears that lies `frequency` bins from DC.
    double alias(double frequency) const
    {
        const double folded = std::remainder(frequency, fft_size);
        return two_sided ? dc() + folded : std::abs(folded);
    }

    /// The bins within `reach` of the one nearest to `position`.
    std::vector<std::size_t> near(double position, std::int64_t reach) const
    {
        std::vector<std::size_t> bins;
        for (std::int64_t step = -reach; step <= reach; ++step) {
            const std::int64_t bin = std::llrint(position) + step;
            if (two_sided || (bin >= 0 && bin < static_cast<std::int64_t>(of.size())))
                bins.push_back(two_sided ? (bin + 2 * fft_size) % fft_size : bin);
        }
        return bins;
    }

    bool has(const std::vector<std::size_t>& bins, role wanted) const
    {
        return std::any_of(bins.begin(), bins.end(), [&](auto bin) { return of[bin] == wanted; });
    }

    void claim(double position, std::int64_t reach, role claimed)
    {
        for (const std::size_t bin : near(position, reach))
            if (of[bin] == role::noise)
                of[bin] = claimed;
    }
};

spectral_peak find_tone(const std::vector<double>& power, const bin_roles& roles,
                        const window_lobe& lobe, double floor)
{
    const auto peaks = strongest_peaks(power, 4, lobe, floor, roles.two_sided);
    const auto tone = std::find_if(peaks.begin(), peaks.end(), [&](const spectral_peak& peak) {
        return std::abs(peak.position - roles.dc()) > 0.5;
    });
    if (tone == peaks.end() || tone->power < 30 * floor)
        throw unmeasurable_error("no tone stands 15 dB above the noise floor");
    const auto bins = roles.near(tone->position, lobe.half_width());
    if (static_cast<int>(bins.size()) <= 2 * lobe.half_width() || roles.has(bins, role::dc))
        throw unmeasurable_error("the tone is too near DC or the band's edge; raise fft_size");
    return *tone;
}

/// Says whether one is hidden. Distortion of I and Q apart puts harmonics on both sides of DC.
bool claim_harmonics(bin_roles& roles, double frequency, std::int64_t last, int half_width)
{
    bool hidden = false;
    for (std::int64_t order = 2; order <= last; ++order)
        for (const int sign : {1, -1}) {
            const double position = roles.alias(sign * order * frequency);
            const auto bin = roles.near(position, 0);
            hidden = hidden || roles.has(bin, role::dc) || roles.has(bin, role::tone);
            roles.claim(position, half_width, role::harmonic);
        }
    return hidden;
}

/// The mean of these bins without their spurs.
double noise_in_a_bin(const std::vector<double>& bins, double floor)
{
    const double limit = 20 * std::max(floor, noise_floor(bins, INFINITY));
    double sum = 0, count = 0;
    for (const double power : bins)
        if (power <= limit) {
            sum += power;
            ++count;
        }
    return std::max(sum / count, least_power);
}

double decibels(double ratio) { return 10 * std::log10(ratio); }

} // namespace

tone_measurement measure_tone(const std::vector<double>& power, const window_lobe& lobe,
                              double frames, bool two_sided, std::int64_t last_harmonic)
{
    const argument_check check("measure_tone");
    const std::size_t bins = power.size(), least_bins = lobe.fft_size() / (two_sided ? 1 : 2);
    check.within("the number of bins", bins, least_bins, least_bins + (two_sided ? 0 : 1));
    check.positive("frames", frames);
    if (!std::isfinite(std::accumulate(power.begin(), power.end(), 0.0)))
        throw unmeasurable_error("the spectrum holds a NaN or an infinity");

    const double floor = noise_floor(power, frames), enbw = lobe.enbw();
    bin_roles roles{std::vector(bins, role::noise), lobe.fft_size(), two_sided};
    roles.claim(roles.dc(), lobe.half_width(), role::dc);
    const spectral_peak peak = find_tone(power, roles, lobe, floor);
    roles.claim(peak.position, lobe.half_width(), role::tone);
    const bool hidden =
        claim_harmonics(roles, peak.position - roles.dc(), last_harmonic, lobe.half_width());

    // The tone's skirt reaches to where its leakage is a hundredth of the noise, within reason.
    const std::vector<double> leakage = lobe.leakage(peak.position - std::rint(peak.position));
    const std::size_t needed = std::count_if(leakage.begin(), leakage.end(), [&](double share) {
        return peak.power * share > floor * bins / enbw / 100;
    });
    const std::size_t skirt = std::min(
        std::max<std::size_t>(lobe.half_width(), std::min(needed, bins / 16)), leakage.size() - 1);
    roles.claim(peak.position, skirt, role::tone);

    std::vector<double> noise_bins, rest(bins);
    noise_bins.reserve(bins);
    for (std::size_t bin = 0; bin < bins; ++bin)
        if (roles.of[bin] == role::noise)
            noise_bins.push_back(power[bin]);
    if (8 * noise_bins.size() < bins)
        throw unmeasurable_error("the tone and its harmonics cover the band; raise fft_size");

    // Noise lies under the tones too: it is taken off them, and added to the rest.
    const double in_a_bin = noise_in_a_bin(noise_bins, floor);
    double tone = 0, harmonics = 0, harmonic_bins = 0, noise = 0;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        const role is = roles.of[bin];
        noise += is == role::noise ? power[bin] : in_a_bin;
        tone += is == role::tone ? power[bin] - in_a_bin : 0;
        harmonics += is == role::harmonic ? power[bin] - in_a_bin : 0;
        harmonic_bins += is == role::harmonic ? 1 : 0;
        rest[bin] = is == role::noise || is == role::harmonic ? power[bin] : 0;
    }
    noise /= enbw;
    tone = std::max(tone / enbw, least_power);
    harmonics = std::max(harmonics / enbw, 0.0);
    const double least_seen = in_a_bin * std::sqrt(std::max(harmonic_bins, 1.0) / (enbw * frames));
    const auto spurs = strongest_peaks(std::move(rest), 1, lobe, floor, two_sided);
    const spectral_peak spur = spurs.empty() ? spectral_peak{peak.position, least_power} : spurs[0];

    tone_measurement result{};
    result.position = peak.position;
    result.power = tone;
    result.spur_position = spur.position;
    result.snr = decibels(tone / noise);
    result.sinad = decibels(tone / (noise + harmonics));
    result.sfdr = decibels(tone / spur.power);
    result.thd = decibels(std::max(harmonics, least_seen) / tone);
    // An ideal converter of N bits over [-1, 1) adds (2 / 2^N)^2 / 12 to each of I and Q.
    result.enob = -0.5 * std::log2(3 * (noise + harmonics) / (two_sided ? 2 : 1));
    result.harmonic_hidden = hidden;
    result.leakage_counted = peak.power * leakage[skirt] > 0.05 * noise;
    return result;
}

} // namespace gr::gpudsp
