// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/arrival_estimator.h>

#include "codes/demodulator.h"
#include "codes/peak_score.h"
#include "dsp/interpolation.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace gr::gpudsp {

namespace {

double decibels(double ratio) { return 10 * std::log10(std::max(ratio, 1e-100)); }

double fit_of(double rd, double rr, double dd)
{
    const double explained = rd * rd / rr;
    return decibels(explained) - decibels(dd - explained);
}

std::vector<std::uint8_t> random_bits(std::size_t count, std::mt19937& random)
{
    std::vector<std::uint8_t> bits(count);
    std::generate(bits.begin(), bits.end(), [&] { return random() % 2; });
    return bits;
}

/// The correlation's peak is not quite a parabola. This is the RMS error, in samples, that the
/// difference gives a noise-free packet, which matters above an SNR of about 10 dB.
double interpolation_error(const fsk_signal& baseband)
{
    constexpr int delays = 4; // The error is odd in the delay.
    std::mt19937 random(1);
    const std::vector<std::uint8_t> bits = random_bits(512, random);
    cpu_device host(1);
    demodulator demodulate(host, baseband);
    const std::vector<float> r = demodulate.padded_d(packet_waveform(baseband, bits));
    const std::size_t edge = r.size() / 8; // A packet's ends matter little in a long one.
    const auto vertex_at = [&](double lead) {
        const std::vector<float> d = demodulate.padded_d(packet_waveform(baseband, bits, lead));
        const auto at = [&](int lag) {
            return std::inner_product(&r[edge], &r[r.size() - edge], &d[edge + lag], 0.0);
        };
        return parabola{at(-1), at(0), at(1)}.vertex();
    };
    const double undelayed = vertex_at(0);
    double squares = 0;
    for (int i = 0; i < delays; ++i) {
        const double lead = (i + 0.5) / (2 * delays);
        squares += std::pow(vertex_at(lead) - undelayed + lead, 2);
    }
    return std::sqrt(squares / delays);
}

/// The two filters' outputs at one instant, for a packet of amplitude 1 and for noise of power 1.
struct instant {
    cdouble signal[2], noise[2];
};

/// Instants drawn evenly from a random packet, with noise as the filters colour it.
std::vector<instant> draw_instants(const fsk_signal& baseband)
{
    constexpr std::size_t count = 4096;
    const std::vector<cdouble> filters[2] = {tone_filter(baseband, 0), tone_filter(baseband, 1)};
    const std::size_t taps = filters[0].size();
    std::mt19937 random(1);
    const std::vector<cfloat> packet = packet_waveform(baseband, random_bits(1024, random));

    double power = 0;
    cdouble shared = 0;
    for (std::size_t t = 0; t < taps; ++t) {
        power += std::norm(filters[0][t]);
        shared += filters[1][t] * std::conj(filters[0][t]);
    }
    const cdouble correlation = shared / power;
    std::normal_distribution<double> normal(0, std::sqrt(power / 2));

    std::vector<instant> instants(count);
    for (instant& at : instants) {
        const std::size_t newest = taps + random() % (packet.size() - taps);
        for (const int bit : {0, 1}) {
            for (std::size_t t = 0; t < taps; ++t)
                at.signal[bit] += filters[bit][t] * cdouble(packet[newest - t]);
            at.noise[bit] = cdouble{normal(random), normal(random)};
        }
        at.noise[1] = correlation * at.noise[0] +
                      std::sqrt(std::max(1 - std::norm(correlation), 0.0)) * at.noise[1];
    }
    return instants;
}

struct packet_sums {
    double rr = 0, rd = 0, dd = 0, ru = 0;

    /// Adds the instant with its noise at four phases, which cancels most of the draw's luck.
    void add(cdouble s0, cdouble s1, cdouble n0, cdouble n1)
    {
        const auto size = [](cdouble value) { return std::sqrt(std::norm(value)); };
        const double r = (size(s1) - size(s0)) / (size(s1) + size(s0));
        for (const cdouble turn : {cdouble(1, 0), cdouble(0, 1), cdouble(-1, 0), cdouble(0, -1)}) {
            const double f0 = size(s0 + turn * n0);
            const double f1 = size(s1 + turn * n1);
            const double d = (f1 - f0) / (f1 + f0);
            rr += r * r;
            rd += r * d;
            dd += d * d;
            ru += r * (f1 - f0);
        }
    }
};

/// A free bit rate doubles the first bit's error. So the rate's error counts by the chance that it
/// is real, which is even at this many standard errors.
constexpr double evident_rate_error = 3.7;

constexpr double largest_snr_loss = 2.5; ///< dB

arrival measure_coherent(std::int64_t lag, const coherent_fit& fit, double sample_rate)
{
    const double errors = fit.rate_sigma > 0 ? fit.rate_error / fit.rate_sigma : 0;
    const double chance =
        1 / (1 + std::exp((evident_rate_error * evident_rate_error - errors * errors) / 2));
    const double later = fit.length / 2.0 * fit.rate_error / (1 + fit.rate_error);
    const double later_sigma = fit.length / 2.0 * fit.rate_sigma;
    const double variance = std::pow(fit.sigma, 2) + chance * later_sigma * later_sigma +
                            chance * (1 - chance) * later * later;
    const double delay = fit.delay + chance * later;
    const double whole = std::round(delay);
    arrival measured;
    measured.lag = lag + static_cast<std::int64_t>(whole);
    measured.fraction = delay - whole;
    measured.time_sigma = std::sqrt(variance) / sample_rate;
    measured.bit_rate_error = 1e6 * fit.rate_error;
    measured.middle_shift = (fit.delay - delay) / sample_rate;
    measured.middle_sigma = fit.sigma / sample_rate;
    measured.snr = decibels(fit.snr);
    measured.power = 2 * decibels(fit.amplitude);
    measured.frequency_offset = fit.frequency;
    return measured;
}

} // namespace

arrival_estimator::arrival_estimator(const fsk_signal& signal)
    : d_signal(validated(signal, "toa_estimator")), d_responses(calibrate(at_baseband(signal))),
      d_interpolation_error(interpolation_error(at_baseband(signal)))
{
}

std::vector<arrival_estimator::response> arrival_estimator::calibrate(const fsk_signal& signal)
{
    const std::vector<instant> instants = draw_instants(signal);
    std::vector<response> responses;
    for (int per_bit = -24; per_bit <= 51; per_bit += 3) {
        const double snr = per_bit - decibels(signal.samples_per_bit());
        const double sigma = std::pow(10.0, -snr / 20);
        packet_sums sums;
        for (const auto& [s, n] : instants) {
            // The inverted packet meets the same noise, so that noise alone adds nothing to r d.
            sums.add(s[0], s[1], sigma * n[0], sigma * n[1]);
            sums.add(std::conj(s[1]), std::conj(s[0]), sigma * n[0], sigma * n[1]);
        }
        responses.push_back(
            {snr, fit_of(sums.rd, sums.rr, sums.dd), 2 * decibels(sums.ru / sums.rr)});
    }
    return responses;
}

arrival_estimator::response arrival_estimator::response_at(double fit) const
{
    const auto above = std::find_if(d_responses.begin(), d_responses.end(),
                                    [&](const response& known) { return known.fit > fit; });
    if (above == d_responses.begin())
        return d_responses.front();
    const response& below = above[-1];
    if (above == d_responses.end())
        return below;
    const double part = (fit - below.fit) / (above->fit - below.fit);
    return {below.snr + part * (above->snr - below.snr), fit,
            below.gain + part * (above->gain - below.gain)};
}

arrival arrival_estimator::measure_plain(const code_peak& peak) const
{
    const parabola fitted{peak.rd_before, peak.rd, peak.rd_after};
    const double noise_error = std::sqrt(peak.slope_variance) / fitted.curvature();
    const response seen = response_at(fit_of(fitted.height_at(fitted.vertex()), peak.rr, peak.dd));
    arrival measured;
    measured.lag = peak.lag;
    measured.fraction = fitted.vertex();
    measured.time_sigma = std::hypot(noise_error, d_interpolation_error) / d_signal.sample_rate;
    measured.middle_sigma = measured.time_sigma;
    measured.snr = seen.snr;
    measured.power = 2 * decibels(std::abs(peak.ru / peak.rr)) - seen.gain;
    return measured;
}

arrival arrival_estimator::operator()(const code_peak& peak) const
{
    const bool is_demodulated = !peak.fit.valid || peak.slope_variance > 0;
    arrival measured = is_demodulated ? measure_plain(peak) : arrival{};
    if (coherent_fit fit = peak.fit; fit.valid) {
        // Echoes count as noise in d, and not in the fit. If the fit leaves more, its paths stand
        // for a flaw of the replica, as they easily do if the deviation is wide.
        const double loss = is_demodulated ? measured.snr - decibels(fit.snr) : 0;
        const bool is_wide = d_signal.deviation > d_signal.bit_rate / 2;
        if (fit.paths == 0 || (fit.paths > 1 && loss > (is_wide ? 0 : largest_snr_loss))) {
            // If those paths are real after all, they have moved the plain time by this much.
            const double doubt = std::exchange(fit.delay, measured.fraction) - measured.fraction;
            fit.sigma = static_cast<float>(
                std::hypot(measured.time_sigma * d_signal.sample_rate, doubt / 2));
            fit.rate_sigma *= 2; // What spoils the fit's time has heavy tails.
        }
        const arrival plain =
            std::exchange(measured, measure_coherent(peak.lag, fit, d_signal.sample_rate));
        if (loss > largest_snr_loss) {
            measured.snr = plain.snr;
            measured.power = plain.power;
        }
    }
    measured.score = std::min(score_of(peak), 1.0);
    measured.polarity = peak.polarity;
    measured.frequency_offset += peak.carrier;
    // Only one of a real signal's two mirror images was measured.
    const double mirror = is_complex(d_signal.format) ? 0 : decibels(2);
    measured.snr += mirror;
    measured.power += mirror;
    return measured;
}

} // namespace gr::gpudsp
