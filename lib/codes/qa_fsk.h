// SPDX-License-Identifier: GPL-3.0-or-later
// FSK as the definition gives it, in double and sharing nothing with the engines.
#pragma once

#include <gnuradio/gpudsp/engine/arrival_estimator.h>

#include "core/qa_support.h"

#include <numeric>

namespace gr::gpudsp::qa {

using bit_list = std::vector<std::uint8_t>;

inline constexpr fsk_signal design_case{8e6, 1e6, 380e3};

inline std::vector<named_code> random_codes(const std::vector<std::size_t>& lengths,
                                            unsigned seed = 1)
{
    std::mt19937 random(seed);
    std::vector<named_code> codes;
    for (const std::size_t length : lengths) {
        codes.push_back({"code" + std::to_string(codes.size()), bit_list(length)});
        for (std::uint8_t& bit : codes.back().bits)
            bit = random() % 2;
    }
    return codes;
}

/// Adds a packet whose first bit begins at the fractional sample `start`.
inline void add_packet(std::vector<cdouble>& x, const fsk_signal& signal, const bit_list& bits,
                       double start, double amplitude = 1, int polarity = 1)
{
    const double samples_per_bit = signal.samples_per_bit();
    std::vector<double> phase{0};
    for (const std::uint8_t bit : bits)
        phase.push_back(phase.back() + polarity * (2 * bit - 1));
    for (auto n = static_cast<std::size_t>(std::max(std::ceil(start), 0.0)); n < x.size(); ++n) {
        const double t = (n - start) / samples_per_bit;
        const auto k = static_cast<std::size_t>(t);
        if (k >= bits.size())
            break;
        const double turns =
            signal.deviation * samples_per_bit * (phase[k] + (t - k) * (phase[k + 1] - phase[k])) +
            signal.offset * n;
        x[n] += std::polar(amplitude, 2 * pi * turns / signal.sample_rate);
    }
}

/// The output of a filter, as long as the input, `delay` samples early.
inline std::vector<cdouble> filtered(const std::vector<cdouble>& x,
                                     const std::vector<cdouble>& taps, std::size_t delay,
                                     std::size_t count)
{
    std::vector<cdouble> y(count);
    for (std::size_t n = 0; n < count; ++n)
        for (std::size_t t = 0; t < taps.size() && t <= n + delay; ++t)
            if (n + delay - t < x.size())
                y[n] += taps[t] * x[n + delay - t];
    return y;
}

/// d, then u.
inline std::array<std::vector<double>, 2> demodulated(std::vector<cdouble> x,
                                                      const fsk_signal& signal)
{
    for (std::size_t n = 0; n < x.size(); ++n)
        x[n] *= std::polar(1.0, -2 * pi * signal.offset / signal.sample_rate * n);
    const double deviation = signal.deviation / signal.sample_rate;
    const double cutoff = std::min(deviation + 0.5 / signal.samples_per_bit(), 0.5);
    std::vector<cdouble> bandpass;
    for (int i = 0; i < 200; ++i)
        bandpass.push_back(std::sin(2 * pi * cutoff * (i - 99.5)) / (i - 99.5) *
                           (0.54 - 0.46 * std::cos(2 * pi * i / 199)));
    const double gain = std::accumulate(bandpass.begin(), bandpass.end(), cdouble()).real();
    const auto matched = static_cast<std::size_t>(std::nearbyint(signal.samples_per_bit()));
    std::vector<cdouble> tones[2];
    for (const int bit : {0, 1}) {
        const auto taps = filtered(tone(matched, (2 * bit - 1) * deviation, 1 / (gain * matched)),
                                   bandpass, 0, matched + 199);
        tones[bit] = filtered(x, taps, (taps.size() - 1) / 2, x.size());
    }
    std::array<std::vector<double>, 2> out;
    for (std::size_t n = 0; n < x.size(); ++n) {
        const double total = std::abs(tones[1][n]) + std::abs(tones[0][n]);
        out[1].push_back(std::abs(tones[1][n]) - std::abs(tones[0][n]));
        out[0].push_back(total > 1e-12 ? out[1][n] / total : 0);
    }
    return out;
}

/// Start and score of the packet that begins within `reach` samples of `near`.
inline std::pair<double, double> reference_arrival(const std::vector<cdouble>& x,
                                                   const fsk_signal& signal, const bit_list& bits,
                                                   std::size_t near, std::size_t reach)
{
    const fsk_signal baseband{signal.sample_rate, signal.bit_rate, signal.deviation};
    std::vector<cdouble> packet(std::ceil(bits.size() * signal.samples_per_bit()));
    add_packet(packet, baseband, bits, 0);
    const std::vector<double> r = demodulated(packet, baseband)[0];
    const std::vector<double> d = demodulated(x, signal)[0];
    const auto dot = [&](const double* a, const double* b) {
        return std::abs(std::inner_product(a, a + r.size(), b, 0.0));
    };
    const auto at = [&](std::size_t lag) { return dot(r.data(), &d[lag]); };
    std::size_t j = near;
    for (std::size_t lag = near - reach; lag <= near + reach; ++lag)
        j = at(lag) > at(j) ? lag : j;
    return {j + 0.5 * (at(j - 1) - at(j + 1)) / (at(j - 1) - 2 * at(j) + at(j + 1)),
            at(j) / std::sqrt(dot(r.data(), r.data()) * dot(&d[j], &d[j]))};
}

inline std::vector<code_peak> peaks_of(peak_engine& job, const samples& input,
                                       unsigned cut_seed = 0)
{
    std::vector<code_peak> peaks;
    const auto keep = [&](const peak_batch& batch) {
        peaks.insert(peaks.end(), batch.peaks.begin(), batch.peaks.end());
    };
    run(job, input, keep, cut_seed);
    return peaks;
}

struct found_packet : arrival {
    std::size_t code;

    double sample() const { return lag + fraction; }
};

class receiver
{
public:
    receiver(const code_search_config& config, const engine_options& options)
        : d_format(config.signal.format), d_search(make_fsk_search(config, options)),
          d_estimate(config.signal)
    {
    }

    std::vector<found_packet> operator()(const std::vector<cdouble>& x) const
    {
        std::vector<found_packet> found;
        for (const code_peak& peak : peaks_of(*d_search, store(x, d_format).view()))
            found.push_back({d_estimate(peak), peak.code});
        return found;
    }

private:
    sample_format d_format;
    std::unique_ptr<peak_engine> d_search;
    arrival_estimator d_estimate;
};

} // namespace gr::gpudsp::qa
