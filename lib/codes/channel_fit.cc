// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/channel_fit.h"

#include "dsp/interpolation.h"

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

/// Of a chunk with the channel's output, when that comes `later` by so many lags.
cdouble through(const chunk_correlations& received, const std::vector<cdouble>& taps, int chunk,
                int later)
{
    double real = 0, imaginary = 0;
    for (int i = 0; i < static_cast<int>(taps.size()); ++i) {
        const cdouble sum = received.at(chunk, i + 1 - received.reach + later);
        real += sum.real() * taps[i].real() + sum.imag() * taps[i].imag();
        imaginary += sum.imag() * taps[i].real() - sum.real() * taps[i].imag();
    }
    return {real, imaginary};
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

/// Each value's neighbours on both sides, weighted by `keep` to the power of their distance less 1.
template <class T>
std::vector<T> neighbours(const std::vector<T>& values, double keep)
{
    std::vector<T> sums(values.size());
    T before{}, after{};
    for (std::size_t i = 0, j = values.size() - 1; i < values.size(); ++i, --j) {
        sums[i] += before;
        sums[j] += after;
        before = keep * before + values[i];
        after = keep * after + values[j];
    }
    return sums;
}

} // namespace

path_line strongest_path(const chunk_correlations& received, double most_drift)
{
    const int parts = std::min(received.chunks(), 16), lags = received.lags();
    std::vector<double> powers(parts * lags);
    for (int chunk = 0; chunk < received.chunks(); ++chunk)
        for (int i = 0; i < lags; ++i)
            powers[chunk * parts / received.chunks() * lags + i] +=
                std::norm(received.at(chunk, i - received.reach));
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
    channel_fit fit{std::vector<cdouble>(own.size()), std::vector<cdouble>(received.chunks()), {}};
    for (int chunk = 0; chunk < received.chunks(); ++chunk)
        fit.gains[chunk] = received.at(chunk, 0);
    std::vector<cdouble> sums;
    for (int round = 0; round < rounds; ++round) {
        sums.assign(own.size(), 0);
        for (int chunk = 0; chunk < received.chunks(); ++chunk) {
            const cdouble turn = std::conj(unit(fit.gains[chunk]));
            for (int i = 0; i < static_cast<int>(sums.size()); ++i)
                sums[i] += received.at(chunk, i - middle) * turn;
        }
        fit.taps = solve_toeplitz(column, sums);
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
    const std::vector<cdouble> sums(correlations.begin(), correlations.end());
    std::vector<double> weights;
    for (const cfloat energy : energies)
        weights.push_back(energy.real());
    const double tiny = 1e-9 * *std::max_element(weights.begin(), weights.end());
    smoothed_gains best{std::vector<cfloat>(sums.size()), sums.size()};
    double least = HUGE_VAL;
    for (std::size_t width = std::min(least_width, sums.size()); width <= sums.size(); width *= 2) {
        const double keep = std::exp(-1.0 / static_cast<double>(width));
        const std::vector<cdouble> near = neighbours(sums, keep);
        const std::vector<double> near_weights = neighbours(weights, keep);
        double misfit = 0;
        for (std::size_t i = 0; i < sums.size(); ++i) {
            const cdouble predicted = near[i] / (near_weights[i] + tiny);
            misfit += std::norm(predicted) * weights[i] -
                      2 * (predicted.real() * sums[i].real() + predicted.imag() * sums[i].imag());
        }
        if (!(misfit < least))
            continue;
        least = misfit;
        best.width = width;
        for (std::size_t i = 0; i < sums.size(); ++i)
            best.gains[i] =
                cfloat((sums[i] + keep * near[i]) / (weights[i] + keep * near_weights[i] + tiny));
    }
    return best;
}

} // namespace gr::gpudsp
