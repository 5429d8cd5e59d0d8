// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/replica_fitter.h"

#include "dsp/complex.h"
#include "dsp/host_fft.h"
#include "dsp/mixer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

namespace gr::gpudsp {

namespace {

cdouble sum_of(const cfloat* x, std::size_t count)
{
    return std::accumulate(x, x + count, cdouble(),
                           [](cdouble sum, cfloat value) { return sum + cdouble(value); });
}

/// Sums of a conj(b) over each run of `length`.
std::vector<cfloat> products_in_runs(const cfloat* a, const cfloat* b, std::size_t count,
                                     std::size_t length)
{
    std::vector<cfloat> sums(ceil_div(count, length));
    for (std::size_t run = 0; run < sums.size(); ++run) {
        cfloat sum = 0;
        for (std::size_t n = run * length; n < std::min((run + 1) * length, count); ++n)
            sum += times_conjugate(a[n], b[n]);
        sums[run] = sum;
    }
    return sums;
}

/// s(t), the sum of terms[k] exp(j t (first + k step)).
struct phasor_sum {
    const std::vector<cfloat>& terms;
    double first, step;

    /// s and its first two derivatives.
    std::array<cdouble, 3> at(double t) const
    {
        std::array<cdouble, 3> sums{};
        cdouble turn = std::polar(1.0, t * first);
        const cdouble advance = std::polar(1.0, t * step);
        for (std::size_t k = 0; k < terms.size(); ++k, turn *= advance) {
            const double rate = first + k * step;
            const cdouble term = cdouble(terms[k]) * turn;
            sums[0] += term;
            sums[1] += cdouble(-term.imag(), term.real()) * rate;
            sums[2] -= term * (rate * rate);
        }
        return sums;
    }

    /// The maximum of |s| that lies uphill from `t`, by Newton's method in steps up to `stride`.
    std::optional<double> climb(double t, double stride) const
    {
        for (int steps = 0; steps < 40; ++steps) {
            const auto [value, slope, bend] = at(t);
            const double rise = (std::conj(value) * slope).real();
            const double curvature = -std::norm(slope) - (std::conj(value) * bend).real();
            const double move = curvature > 0 ? std::clamp(rise / curvature, -stride, stride)
                                              : std::copysign(stride, rise);
            t += move;
            if (std::abs(move) < 1e-4 * stride)
                return t;
            if (steps >= 8)
                stride *= 0.7; // It may be stepping to and fro over a sharp peak.
        }
        return std::nullopt;
    }
};

/// Whether the gains of a packet's pieces differ by no more than noise explains, or by little.
/// `chunks` are short sums of the signal times the replica's conjugate, with no frequency left.
bool is_steady(const std::vector<cfloat>& chunks)
{
    constexpr std::size_t pieces = 16;
    constexpr double harmless_variance = 0.1; // A phase that wanders by 0.3 radian RMS.
    const std::size_t each = chunks.size() / pieces;
    if (each < 2)
        return true;
    const cdouble mean = sum_of(chunks.data(), pieces * each) / static_cast<double>(pieces);
    double excess = 0, excess_variance = 0;
    for (std::size_t piece = 0; piece < pieces; ++piece) {
        const cfloat* own = &chunks[piece * each];
        double steps = 0;
        for (std::size_t k = 1; k < each; ++k)
            steps += std::norm(cdouble(own[k] - own[k - 1]));
        const double noise = steps / 2 * each / (each - 1);
        excess += std::norm(sum_of(own, each) - mean) - noise;
        excess_variance += noise * noise;
    }
    return excess <
           std::max(6 * std::sqrt(excess_variance), harmless_variance * pieces * std::norm(mean));
}

/// The two spectra, each from the lowest frequency up.
struct spectra {
    cfloat* signal;
    const cfloat* replica;
    std::size_t size;

    double radians(double bin) const { return 2 * pi * (bin / size - 0.5); }
};

struct band {
    double energy, centre, variance; ///< Of the replica's spectrum, in radians a sample.
};

band band_of(const spectra& both)
{
    double sums[3] = {};
    for (std::size_t bin = 0; bin < both.size; ++bin) {
        const double power = power_of(both.replica[bin]);
        const double radians = both.radians(bin);
        sums[0] += power;
        sums[1] += power * radians;
        sums[2] += power * radians * radians;
    }
    const double centre = sums[1] / sums[0];
    return {sums[0], centre, sums[2] / sums[0] - centre * centre};
}

/// The correlation between lags comes from the cross-spectrum, which is exact for a band-limited
/// signal. Over so few lags it is smooth, so neighbouring bins are added first.
std::optional<double> find_delay(const spectra& both, const band& held, std::size_t reach)
{
    std::size_t group = 1;
    while (both.size % (2 * group) == 0 && both.size / (2 * group) >= 256 * reach)
        group *= 2;
    const std::vector<cfloat> cross = products_in_runs(both.signal, both.replica, both.size, group);
    const phasor_sum correlation{cross, both.radians((group - 1) / 2.0),
                                 2 * pi * group / both.size};
    const auto delay = correlation.climb(0, 0.4 / std::sqrt(held.variance));
    return delay && std::abs(*delay) <= reach ? delay : std::nullopt;
}

/// Fills in amplitude, noise and sigma from what is left of the signal at `fit.delay`. Each bin of
/// that counts as far as it moves the estimate, so signals in other channels do not count.
void measure(const spectra& both, const band& held, double covered, replica_fit& fit)
{
    rotate(both.signal, both.size, fit.delay / both.size, -fit.delay / 2);
    const std::vector<cfloat> products =
        products_in_runs(both.signal, both.replica, both.size, 256);
    const cdouble gain = sum_of(products.data(), products.size()) / held.energy;
    double under = 0, on_slope = 0, curvature = 0;
    for (std::size_t bin = 0; bin < both.size; ++bin) {
        const cfloat fitted = times(cfloat(gain), both.replica[bin]);
        const cfloat left = both.signal[bin] - fitted;
        const double weighted = double{power_of(left)} * power_of(both.replica[bin]);
        under += weighted;
        const double slope = std::pow(both.radians(bin) - held.centre, 2);
        on_slope += weighted * slope;
        curvature += slope * times_conjugate(both.signal[bin], fitted).real();
    }
    fit.amplitude = std::abs(gain);
    fit.noise = under / held.energy / covered;
    // Padding makes neighbouring bins share their noise.
    fit.sigma = std::sqrt(on_slope * both.size / covered / 2) * fit.amplitude / curvature;
}

/// The search for the delay adds up neighbouring bins, so it needs factors of 2.
std::size_t padded_size(std::size_t count)
{
    return round_up<std::size_t>(transform_size(count), 16);
}

/// Copies `from` times `scale` to `at` in a circle of `size` zeros, with every other sign reversed,
/// so that the transform begins at the lowest frequency.
void lay_out(const std::vector<cfloat>& from, double scale, std::size_t at, cfloat* to,
             std::size_t size)
{
    std::fill_n(to, size, cfloat());
    for (std::size_t n = at; n < at + from.size(); ++n)
        to[n] = from[n - at] * static_cast<float>(n % 2 == 0 ? scale : -scale);
}

} // namespace

const cpu_fft& replica_fitter::transform_of(std::size_t size)
{
    return d_transforms.try_emplace(size, fft_kind::forward, size, 1, fft_planning::at_once)
        .first->second;
}

cfloat* replica_fitter::room(std::size_t index, std::size_t size)
{
    if (d_rooms[index].size() < size)
        d_rooms[index] = d_host.allocate<cfloat>(size);
    return d_rooms[index].data();
}

double replica_fitter::find_frequency(const std::vector<cfloat>& chunks, double max_frequency)
{
    if (max_frequency == 0)
        return 0;
    const auto size = static_cast<std::ptrdiff_t>(padded_size(4 * chunks.size()));
    lay_out(chunks, 1, 0, room(2, size), size);
    transform_of(size).run(room(2, size), room(3, size));
    const cfloat* zero = room(3, size) + size / 2;
    const auto bins =
        std::min(static_cast<std::ptrdiff_t>(std::ceil(max_frequency * size)), size / 2 - 1);
    const cfloat* best = std::max_element(
        zero - bins, zero + bins + 1, [](cfloat a, cfloat b) { return power_of(a) < power_of(b); });
    const double nearest = static_cast<double>(best - zero) / size;
    const phasor_sum spectrum{chunks, pi * (chunks.size() - 1), -2 * pi};
    return spectrum.climb(nearest, 0.5 / size).value_or(nearest);
}

replica_fit replica_fitter::operator()(const std::vector<cfloat>& x,
                                       const std::vector<cfloat>& replica, std::size_t reach,
                                       double max_frequency)
{
    const std::size_t length = replica.size();
    replica_fit fit;
    // Both are scaled to a largest part of 1, so that no gain overflows a float.
    const auto scale_of = [](const std::vector<cfloat>& values) {
        float largest = 1e-36F;
        for (const cfloat value : values)
            largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
        return 1.0 / largest;
    };
    const double scale = scale_of(x);
    const std::size_t size = padded_size(x.size());
    const cpu_fft& fft = transform_of(size);
    cfloat* signal = room(0, size);
    cfloat* model = room(1, size);
    lay_out(x, scale, 0, signal, size);
    lay_out(replica, scale_of(replica), reach, model, size);
    const double signal_energy = energy_of(signal + reach, length);

    const auto chunk = static_cast<std::size_t>(
        std::max(std::min(length / 256.0, 0.2 / std::max(max_frequency, 1e-30)), 1.0));
    std::vector<cfloat> chunks = products_in_runs(signal + reach, model + reach, length, chunk);
    const double turns = find_frequency(chunks, max_frequency * chunk);
    rotate(chunks.data(), chunks.size(), -turns);
    fit.frequency = turns / chunk;
    fit.steady = is_steady(chunks);

    rotate(signal, x.size(), -fit.frequency);
    fft.run(signal, room(2, size));
    fft.run(model, room(3, size));
    const spectra both{room(2, size), room(3, size), size};
    const band held = band_of(both);
    const auto delay = find_delay(both, held, reach);
    if (!delay)
        return fit;
    fit.delay = *delay;
    measure(both, held, static_cast<double>(x.size()), fit);
    const double fitted_energy = fit.amplitude * fit.amplitude * held.energy / size;
    fit.score = std::min(std::sqrt(fitted_energy / signal_energy), 1.0);
    fit.amplitude = std::sqrt(fitted_energy / length) / scale;
    fit.noise /= scale * scale;
    fit.peaked = std::isfinite(fit.sigma) && fit.sigma >= 0 && std::isfinite(fit.score);
    return fit;
}

} // namespace gr::gpudsp
