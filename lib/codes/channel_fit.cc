// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/channel_fit.h"

#include "codes/packet_passes.h"
#include "dsp/interpolation.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace gr::gpudsp {

namespace {

/// Solves a Hermitian Toeplitz system by Levinson's recursion. `column` is the matrix's first.
std::vector<cdouble> solve_toeplitz(const std::vector<cdouble>& column,
                                    const std::vector<cdouble>& right)
{
    std::vector<cdouble> forward{1.0 / column[0]}, x{right[0] / column[0]};
    for (std::size_t n = 1; n < right.size(); ++n) {
        cdouble error = 0, reached = 0;
        for (std::size_t i = 0; i < n; ++i) {
            error += column[n - i] * forward[i];
            reached += column[n - i] * x[i];
        }
        forward.emplace_back();
        x.emplace_back();
        const std::vector<cdouble> old = forward;
        for (std::size_t i = 0; i <= n; ++i)
            forward[i] = (old[i] - error * std::conj(old[n - i])) / (1 - std::norm(error));
        for (std::size_t i = 0; i <= n; ++i)
            x[i] += (right[n] - reached) * std::conj(forward[n - i]);
    }
    return x;
}

cdouble unit(cdouble value) { return value == 0.0 ? value : value / std::sqrt(std::norm(value)); }

double largest_in(const std::vector<cdouble>& values)
{
    double largest = 0;
    for (const cdouble value : values)
        largest = std::max(largest, std::norm(value));
    return std::sqrt(largest);
}

std::vector<cfloat> normalised(const std::vector<cdouble>& values)
{
    const double largest = largest_in(values);
    std::vector<cfloat> scaled(values.size());
    if (largest > 0 && largest < HUGE_VAL)
        std::transform(values.begin(), values.end(), scaled.begin(),
                       [&](cdouble value) { return cfloat(value / largest); });
    return scaled;
}

/// Of a chunk with the channel's output, when that comes `later` by so many lags.
cdouble through(const chunk_correlations& received, const std::vector<cfloat>& taps, int chunk,
                int later)
{
    const kernel_complex sum = inner_product(
        reinterpret_cast<const kernel_complex*>(&received.at(chunk, 1 - received.reach + later)),
        reinterpret_cast<const kernel_complex*>(taps.data()), static_cast<int>(taps.size()));
    return {sum.x, sum.y};
}

/// Of all chunks at the taps' lags, each turned back by the phase of its gain.
std::vector<cdouble> sums_in_phase(const chunk_correlations& received,
                                   const std::vector<cdouble>& gains)
{
    // Real factors fill a CPU's vectors.
    std::vector<cfloat> by_real(received.lags() - 2), by_imaginary(by_real.size());
    for (int chunk = 0; chunk < received.chunks(); ++chunk) {
        const cfloat turn(unit(gains[chunk]));
        const auto* row = reinterpret_cast<const float*>(&received.at(chunk, 1 - received.reach));
        auto* first = reinterpret_cast<float*>(by_real.data());
        auto* second = reinterpret_cast<float*>(by_imaginary.data());
        for (std::size_t i = 0; i < 2 * by_real.size(); ++i) {
            first[i] += row[i] * turn.real();
            second[i] += row[i] * turn.imag();
        }
    }
    std::vector<cdouble> sums(by_real.size());
    for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] = cdouble(by_real[i]) - cdouble(0, 1) * cdouble(by_imaginary[i]);
    return sums;
}

double drift_of(const chunk_correlations& received, const channel_fit& fit)
{
    std::vector<double> places, slopes;
    double curvature = 0;
    for (int chunk = 0; chunk < received.chunks(); ++chunk) {
        const auto height = [&](int later) {
            return (through(received, fit.taps, chunk, later) * std::conj(unit(fit.gains[chunk])))
                .real();
        };
        const parabola peak{height(-1), height(0), height(1)};
        places.push_back(received.place(chunk));
        slopes.push_back((peak.after - peak.before) / 2);
        curvature += peak.curvature() / received.chunks();
    }
    return curvature > 0 ? fit_line(places, slopes).slope / curvature : 0;
}

/// Correlations and energies under exponential windows of several widths, one to a vector's lane.
struct window_sums {
    static constexpr int widths = 8;
    using lanes = std::array<float, widths>;

    lanes real{}, imaginary{}, energy{};

    window_sums with(cfloat correlation, cfloat own_energy, const lanes& keep) const
    {
        window_sums next;
        for (int k = 0; k < widths; ++k) {
            next.real[k] = keep[k] * real[k] + correlation.real();
            next.imaginary[k] = keep[k] * imaginary[k] + correlation.imag();
            next.energy[k] = keep[k] * energy[k] + own_energy.real();
        }
        return next;
    }
};

} // namespace

path_line strongest_path(const chunk_correlations& received, double most_drift)
{
    const int parts = std::min(received.chunks(), 16), lags = received.lags();
    std::vector<double> powers(parts * lags);
    for (int chunk = 0; chunk < received.chunks(); ++chunk)
        for (int i = 0; i < lags; ++i)
            powers[chunk * parts / received.chunks() * lags + i] +=
                std::norm(cdouble(received.at(chunk, i - received.reach)));
    const auto power_along = [&](int index, double drift) {
        double sum = 0;
        for (int part = 0; part < parts; ++part) {
            const double place = index + drift * ((part + 0.5) / parts - 0.5);
            if (const auto whole = static_cast<int>(place); place >= 0 && whole + 1 < lags) {
                const double* pair = &powers[part * lags + whole];
                sum += pair[0] + (place - whole) * (pair[1] - pair[0]);
            }
        }
        return sum;
    };
    path_line best{0, 0};
    double highest = 0;
    for (int drift = -static_cast<int>(most_drift); drift <= most_drift; ++drift)
        for (int index = 0; index < lags; ++index)
            if (const double power = power_along(index, drift); power > highest) {
                highest = power;
                best = {static_cast<double>(index - received.reach), static_cast<double>(drift)};
            }
    return best;
}

channel_fit fit_channel(const chunk_correlations& received, const std::vector<cdouble>& own)
{
    constexpr int rounds = 3;
    constexpr double ridge = 1e-5; // Bounds the taps where the replica has no power.
    std::vector<cdouble> column = own;
    column[0] *= 1 + ridge;
    const int middle = received.reach - 1;
    channel_fit fit{{}, std::vector<cdouble>(received.chunks()), {}};
    for (int chunk = 0; chunk < received.chunks(); ++chunk)
        fit.gains[chunk] = received.at(chunk, 0);
    std::vector<cdouble> sums;
    for (int round = 0; round < rounds; ++round) {
        sums = sums_in_phase(received, fit.gains);
        fit.taps = normalised(solve_toeplitz(column, sums));
        for (int chunk = 0; chunk < received.chunks(); ++chunk)
            fit.gains[chunk] = through(received, fit.taps, chunk, 0);
    }
    const parabola peak{std::abs(sums[middle - 1]), std::abs(sums[middle]),
                        std::abs(sums[middle + 1])};
    fit.rest = {peak.bounded_vertex(), drift_of(received, fit)};
    return fit;
}

straight_line fit_line(const std::vector<double>& x, const std::vector<double>& y)
{
    constexpr double certain = 3; // Standard errors
    if (x.empty())
        return {};
    const auto count = static_cast<double>(x.size());
    straight_line line{std::accumulate(y.begin(), y.end(), 0.0) / count, 0,
                       std::accumulate(x.begin(), x.end(), 0.0) / count};
    double xx = 0, xy = 0, yy = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double dx = x[i] - line.mean_of_x, dy = y[i] - line.mean;
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    if (xx > 1e-9 * count && xy * xy / xx * (count - 2) > certain * certain * (yy - xy * xy / xx))
        line.slope = xy / xx;
    return line;
}

smoothed_gains smooth_gains(const std::vector<cfloat>& correlations,
                            const std::vector<cfloat>& energies, std::size_t least_width)
{
    // Another packet's beat with the model lasts for a few bits. Nearer pieces would predict it,
    // and the gain would take that packet along.
    constexpr std::size_t gap = 4;
    constexpr float tiny = 1e-6F; // A whole piece's energy is about its samples.
    const std::vector<cdouble> unscaled(correlations.begin(), correlations.end());
    const auto scale = static_cast<float>(largest_in(unscaled));
    const std::vector<cfloat> sums = normalised(unscaled);
    const std::size_t count = sums.size();
    std::array<std::size_t, window_sums::widths> widths{};
    window_sums::lanes keep{};
    for (int k = 0; k < window_sums::widths; ++k) {
        widths[k] = k == 0 ? least_width : 3 * widths[k - 1];
        keep[k] = std::exp(-1 / static_cast<float>(widths[k]));
    }

    // Piece i is the last in before[i + gap + 1], and the first in after[i].
    std::vector<window_sums> before(count + gap + 1), after(count + gap + 1);
    for (std::size_t i = 0, j = count - 1; i < count; ++i, --j) {
        before[i + gap + 1] = before[i + gap].with(sums[i], energies[i], keep);
        after[j] = after[j + 1].with(sums[j], energies[j], keep);
    }
    std::vector<float> misfits(window_sums::widths);
    for (std::size_t i = 0; i < count; ++i) {
        const window_sums &left = before[i], &right = after[i + gap + 1];
        const float energy = energies[i].real(), weight = 1 / (energy + tiny);
        for (int k = 0; k < window_sums::widths; ++k) {
            const float share = energy / (left.energy[k] + right.energy[k] + tiny);
            const float x = share * (left.real[k] + right.real[k]) - sums[i].real();
            const float y = share * (left.imaginary[k] + right.imaginary[k]) - sums[i].imag();
            misfits[k] += weight * (x * x + y * y);
        }
    }

    const auto k = std::min_element(misfits.begin(), misfits.end()) - misfits.begin();
    smoothed_gains best{{}, widths[k]};
    for (std::size_t i = 0; i < count; ++i) {
        const window_sums &left = before[i + gap], &right = after[i];
        best.gains.push_back(cfloat(keep[k] * left.real[k] + right.real[k],
                                    keep[k] * left.imaginary[k] + right.imaginary[k]) /
                             (keep[k] * left.energy[k] + right.energy[k] + tiny) * scale);
    }
    return best;
}

} // namespace gr::gpudsp
