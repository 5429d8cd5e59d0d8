// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum_measurements.h>

#include "core/arguments.h"
#include "dsp/interpolation.h"

#include <fftw3.h>

#include <algorithm>
#include <mutex>
#include <numeric>

namespace gr::gpudsp {

namespace {

using series = std::vector<std::complex<double>>;

constexpr const char* owner = "window_lobe";
constexpr std::size_t model_size = 4096; ///< Above it, a lobe's shape in bins no longer changes.
constexpr std::size_t steps = 1024;      ///< Points of the response in a bin.
constexpr int farthest = 24;             ///< Bins from a tone to which the response is known.
constexpr std::size_t offsets = 3 * steps / 2 + 1; ///< Those that a fit tries, to 3/4 of a bin.

double offset_at(double index) { return index / steps - 0.75; }

/// In double precision, unlike cpu_fft: sidelobes lie below the rounding of a float.
series fft(series values, int sign = FFTW_FORWARD)
{
    static std::mutex planner;
    const std::lock_guard planning(planner);
    auto* data = reinterpret_cast<fftw_complex*>(values.data());
    fftw_plan plan =
        fftw_plan_dft_1d(static_cast<int>(values.size()), data, data, sign, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return values;
}

/// The window for a frame of about model_size samples or fewer, with the shape of the real one.
std::vector<double> shortened(const window_spec& window, std::size_t size, std::size_t per_channel)
{
    if (size > model_size && window.is_named()) {
        // A Gaussian's width is given in samples, so its shape depends on its length.
        std::vector<double> taps = window.taps(model_size * per_channel, owner);
        const double stretched = window.taps(2 * taps.size(), owner)[taps.size() / 2];
        if (std::abs(stretched - taps[taps.size() / 4]) <= 1e-14 * stretched)
            return taps;
    }
    std::vector<double> taps = window.taps(size * per_channel, owner);
    std::size_t stride = 1;
    while (size / stride > model_size && size / stride % 2 == 0)
        stride *= 2;
    std::vector<double> kept;
    for (std::size_t i = 0; i < taps.size(); i += stride)
        kept.push_back(taps[i]);
    return kept;
}

/// |W| over the first `bins`, by the chirp z-transform: a padded FFT would be far longer.
std::vector<double> response(const std::vector<double>& taps, std::size_t size, std::size_t bins)
{
    const std::size_t lead = taps.size() - 1, count = bins * steps;
    series chirp(next_power_of_two(lead + count)), weighted(chirp.size());
    for (std::size_t i = 0; i < lead + count; ++i)
        chirp[i] = std::polar(1.0, pi * std::pow(1.0 * i - lead, 2) / (1.0 * size * steps));
    for (std::size_t i = 0; i <= lead; ++i)
        weighted[i] = taps[i] * std::conj(chirp[lead - i]);
    chirp = fft(std::move(chirp));
    weighted = fft(std::move(weighted));
    for (std::size_t i = 0; i < chirp.size(); ++i)
        weighted[i] *= chirp[i];
    weighted = fft(std::move(weighted), FFTW_BACKWARD);
    std::vector<double> gain(count);
    for (std::size_t i = 0; i < count; ++i)
        gain[i] = std::abs(weighted[lead + i]) / weighted.size();
    return gain;
}

std::vector<double> autocorrelation(const std::vector<double>& taps)
{
    series values(taps.begin(), taps.end());
    values.resize(2 * taps.size());
    values = fft(std::move(values));
    for (auto& value : values)
        value = std::norm(value);
    values = fft(std::move(values), FFTW_BACKWARD);
    std::vector<double> result;
    for (std::size_t lag = 0; lag <= taps.size(); ++lag)
        result.push_back(values[lag].real() / values[0].real());
    return result;
}

} // namespace

window_lobe::window_lobe(const window_spec& window, std::int64_t fft_size, int taps_per_channel)
    : d_fft_size(fft_size)
{
    const argument_check check(owner);
    check.within("fft_size", fft_size, 16, 1 << 24);
    check.within("taps_per_channel", taps_per_channel, 1, 32);
    d_taps = shortened(window, fft_size, taps_per_channel);
    d_size = d_taps.size() / taps_per_channel;
    if (taps_per_channel > 1 && window.is_named())
        for (std::size_t i = 0; i < d_taps.size(); ++i)
            d_taps[i] *= sinc(pi * (i - d_taps.size() / 2.0) / d_size);
    const double sum = std::accumulate(d_taps.begin(), d_taps.end(), 0.0);
    for (double& tap : d_taps)
        tap /= sum;
    d_enbw = d_size * std::inner_product(d_taps.begin(), d_taps.end(), d_taps.begin(), 0.0);
    check.that(d_enbw < 2.0 * d_size, "the sum of window", sum, "enough to pass a tone");
    d_autocorrelation = autocorrelation(d_taps);
    d_gain = response(d_taps, d_size, std::min<std::size_t>(d_size / 2, farthest) + 1);
    const auto null = std::adjacent_find(
        d_gain.begin(), d_gain.end(), [](double at, double next) { return at < 0.1 && next > at; });
    d_half_width = static_cast<int>(
        null == d_gain.end() ? d_size / 2 : (null - d_gain.begin() + steps / 2) / steps);

    const int reach = std::clamp<int>(std::ceil(d_enbw - 0.6), 1, farthest);
    d_shapes.assign(2 * reach + 1, std::vector<double>(offsets));
    for (std::size_t i = 0; i < offsets; ++i) {
        double energy = 0;
        for (int bin = -reach; bin <= reach; ++bin)
            energy += std::pow(d_shapes[bin + reach][i] = gain(bin - offset_at(i)), 2);
        for (std::vector<double>& shape : d_shapes)
            shape[i] /= std::sqrt(energy);
    }
}

double window_lobe::gain(double distance) const
{
    const double at = std::abs(distance) * steps;
    if (!(at < d_gain.size() - 1.0))
        return d_gain.back();
    const auto below = static_cast<std::size_t>(at);
    return d_gain[below] + (at - below) * (d_gain[below + 1] - d_gain[below]);
}

std::pair<double, double> window_lobe::fit(const std::vector<double>& amplitudes) const
{
    std::vector<double> scores(offsets);
    double total = 1e-300;
    for (std::size_t bin = 0; bin < d_shapes.size(); ++bin) {
        const double amplitude = amplitudes.at(bin);
        total += amplitude * amplitude;
        for (std::size_t i = 0; i < offsets; ++i)
            scores[i] += amplitude * d_shapes[bin][i];
    }
    const auto best = std::max_element(scores.begin() + 1, scores.end() - 1);
    const double bend = std::min(best[-1] - 2 * best[0] + best[1], -1e-300);
    const double between = std::clamp((best[-1] - best[1]) / (2 * bend), -0.5, 0.5);
    return {offset_at(best - scores.begin() + between), *best * *best / total};
}

std::vector<double> window_lobe::leakage(double offset) const
{
    series frame(d_size);
    for (std::size_t i = 0; i < d_taps.size(); ++i)
        frame[i % d_size] += d_taps[i] * std::polar(1.0, 2 * pi * offset * i / d_size);
    frame = fft(std::move(frame));
    std::vector<double> beyond(d_size / 2);
    for (std::size_t bin = 1; bin < d_size; ++bin)
        beyond[std::min(bin, d_size - bin) - 1] += std::norm(frame[bin]);
    std::partial_sum(beyond.rbegin(), beyond.rend(), beyond.rbegin());
    const double total = beyond[0] + std::norm(frame[0]);
    for (double& share : beyond)
        share /= total;
    return beyond;
}

double window_lobe::independent_frames(double frames, double hop) const
{
    argument_check(owner).positive("hop", hop);
    double shared = 0;
    for (std::int64_t lag = 1; lag < frames && lag * hop * d_size < d_taps.size(); ++lag)
        shared += (1 - lag / frames) *
                  std::pow(d_autocorrelation[static_cast<std::size_t>(lag * hop * d_size)], 2);
    return frames / (1 + 2 * shared);
}

} // namespace gr::gpudsp
