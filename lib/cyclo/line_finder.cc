// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/line_finder.h"

#include "core/algorithms.h"
#include "dsp/complex.h"
#include "dsp/host_fft.h"
#include "dsp/interpolation.h"

#include <array>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr std::size_t shortest_segment = 256, most_segments = 256;
constexpr std::size_t lowest_bin = 8, guard = 2, widest_side = 96;

/// However many segments there are, a line has to lift its bin by more than a bend in the
/// spectrum does.
constexpr double least_mean = 1.6;

/// What a sum of exponential variables with the means `weights` exceeds with at most `probability`,
/// by Chernoff's bound.
double threshold_for(const std::vector<double>& weights, double probability)
{
    const double largest = weights[argmax(weights)];
    double best = HUGE_VAL;
    for (int step = 1; step < 20; ++step) {
        const double slope = step / (20 * largest);
        double exponent = -std::log(probability);
        for (const double weight : weights)
            exponent -= std::log1p(-slope * weight);
        best = std::min(best, exponent / slope);
    }
    return std::max(best, least_mean);
}

/// They add up to 1. Those of quiet segments are 0.
std::vector<double> weights_of(const std::vector<float>& power, std::size_t length)
{
    std::vector<double> weights;
    for (auto first = power.begin(); power.end() - first >= static_cast<std::ptrdiff_t>(length);
         first += length)
        weights.push_back(std::accumulate(first, first + length, 0.0));
    const double quiet = 0.8 * nth_smallest(weights, weights.size() / 8);
    const double loud = weights[argmax(weights)] - quiet;
    for (double& weight : weights)
        weight = weight - quiet > 0.05 * loud ? std::sqrt(weight - quiet) : 0;
    const double total = std::accumulate(weights.begin(), weights.end(), 1e-300);
    for (double& weight : weights)
        weight /= total;
    return weights;
}

/// The weighted mean periodogram of segments, at whole and half bins.
class averaged_lines
{
public:
    /// Many `segments` show a bump of the spectrum as well as a line, so they compare a bin with
    /// near ones only.
    averaged_lines(std::size_t length, double highest, double segments)
        : d_length(length), d_side(std::max(std::lround(widest_side / segments), 4L)),
          d_end(static_cast<std::size_t>(highest * length)),
          d_fft(fft_kind::real_forward, length, 1, fft_planning::at_once),
          d_in(cpu_device(1).allocate<float>(length)),
          d_bins(cpu_device(1).allocate<cfloat>(length / 2 + 1)), d_own(length / 2),
          d_statistic(2 * d_end + 4), d_contrast(d_statistic.size()), d_power(d_statistic.size())
    {
    }

    void add(const float* segment, double weight)
    {
        const double mean = std::accumulate(segment, segment + d_length, 0.0) / d_length;
        std::transform(segment, segment + d_length, d_in.data(),
                       [mean](float value) { return value - static_cast<float>(mean); });
        d_fft.run(d_in.data(), d_bins.data());
        const cfloat* bins = d_bins.data();
        std::transform(bins, bins + d_own.size(), d_own.begin(), power_of);
        d_mean_power += weight * std::pow(mean * d_length, 2);
        const continuum around(d_own.data(), d_own.size());
        // Far below the series' own power there is only rounding.
        const double floor =
            1e-8 * (std::pow(mean * d_length, 2) + around.mean(0, d_length)) + 1e-30;
        const auto share = static_cast<float>(weight);
        for (std::size_t k = 1; k < d_statistic.size() / 2; ++k) {
            const std::array powers{d_own[k], power_of(bins[k] - bins[k + 1]) / 2};
            d_power[2 * k] += share * powers[0];
            d_power[2 * k + 1] += share * powers[1];
            if (k < lowest_bin - 1)
                continue;
            // The higher side serves, lest an edge of the spectrum pass for a line.
            const std::size_t side = std::min(k / 2 + 1, d_side);
            const auto level = static_cast<float>(
                std::max({around.mean(k - guard - side + 1, k - guard + 1),
                          around.mean(k + guard + 1, k + guard + 1 + side), floor}));
            // This gives the ratio to a level from so few bins an exponential tail again.
            const auto freedom = static_cast<float>(2 * side);
            for (std::size_t half = 0; half < 2; ++half) {
                const float contrast = powers[half] / level;
                d_contrast[2 * k + half] += share * contrast;
                d_statistic[2 * k + half] +=
                    share * (contrast < 0.02F * freedom
                                 ? contrast
                                 : freedom * std::log(1 + contrast / freedom));
            }
        }
    }

    void list(double threshold, std::vector<series_line>& lines) const
    {
        for (std::size_t i = 2 * lowest_bin; i < 2 * d_end; ++i) {
            const float* at = &d_statistic[i];
            if (*at <= threshold || std::max_element(at - 4, at + 5) != at)
                continue;
            const double bin = (i + parabola{at[-1], at[0], at[1]}.bounded_vertex()) / 2;
            lines.push_back({bin / d_length, 1.0 / d_length, *at / threshold, d_contrast[i],
                             std::sqrt(d_power[i] / d_mean_power)});
        }
    }

private:
    std::size_t d_length, d_side, d_end;
    cpu_fft d_fft;
    buffer<float> d_in;
    buffer<cfloat> d_bins;
    std::vector<float> d_own; ///< The latest segment's power in whole bins.
    std::vector<float> d_statistic, d_contrast, d_power;
    double d_mean_power = 1e-30;
};

} // namespace

continuum::continuum(const float* power, std::size_t bins) : d_sums(bins + 1)
{
    for (std::size_t k = 0; k < bins; ++k)
        d_sums[k + 1] = d_sums[k] + power[k];
}

double continuum::mean(std::size_t first, std::size_t end) const
{
    end = std::min(end, d_sums.size() - 1);
    first = std::min(first, end - 1);
    return (d_sums[end] - d_sums[first]) / static_cast<double>(end - first);
}

std::vector<series_line> find_lines(const std::vector<float>& series,
                                    const std::vector<float>& power, double highest,
                                    double false_alarms)
{
    std::vector<std::size_t> lengths;
    for (std::size_t parts = 1; parts <= most_segments && series.size() / parts >= shortest_segment;
         parts *= 4)
        lengths.push_back(series.size() / parts);
    std::vector<series_line> lines;
    for (const std::size_t length : lengths) {
        const std::vector<double> weights = weights_of(power, length);
        const double squares =
            std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
        if (!(squares > 0))
            continue;
        averaged_lines spectrum(length, highest, 1 / squares);
        for (std::size_t i = 0; i < weights.size(); ++i)
            if (weights[i] > 0)
                spectrum.add(&series[i * length], weights[i]);
        const double tests = 2 * highest * length * lengths.size();
        spectrum.list(threshold_for(weights, false_alarms / tests), lines);
    }
    return lines;
}

std::optional<series_line> find_comb(const std::vector<float>& series, double false_alarms)
{
    constexpr std::size_t padding = 2, fewest_periods = 6, fewest_harmonics = 4;
    const std::size_t size = transform_size(padding * series.size()), top = size / 4;
    const double sum = std::accumulate(series.begin(), series.end(), 0.0);
    std::vector<cfloat> centred(series.begin(), series.end());
    for (cfloat& value : centred)
        value -= static_cast<float>(sum / series.size());
    host_fft fft(fft_kind::forward, size);
    const cfloat* bins = fft.run(centred);
    std::vector<float> power(size / 2), contrast(top + 1);
    std::transform(bins, bins + power.size(), power.begin(), power_of);
    const continuum around(power.data(), power.size());
    // The search takes `top` steps for each number of harmonics.
    const std::size_t most_harmonics =
        std::min({series.size() / 4 / fewest_periods, (1 << 25) / top, std::size_t{768}});
    for (std::size_t k = fewest_periods; k <= top; ++k) {
        const std::size_t side = std::max(k / 4, fewest_periods);
        contrast[k] = static_cast<float>(power[k] / (around.mean(k - side, k + side + 1) +
                                                     1e-8 * sum * sum / series.size() + 1e-30));
    }

    std::optional<series_line> best;
    double best_score = 0;
    const double tests = top * std::log(most_harmonics + 2);
    for (std::size_t harmonics = fewest_harmonics; harmonics <= most_harmonics; ++harmonics) {
        const double threshold =
            threshold_for(std::vector(harmonics, 1.0 / harmonics), false_alarms / tests);
        // A multiple of the rate has only some of the lines, and a fraction of it has no more.
        const double gain = std::pow(harmonics, 0.7);
        for (std::size_t last = top; last * (harmonics + 1) > top * harmonics; --last) {
            double mean = 0, mean_power = 0;
            for (std::size_t order = 1; order <= harmonics; ++order) {
                const std::size_t k = (last * order + harmonics / 2) / harmonics;
                mean += contrast[k] / harmonics;
                mean_power += power[k] / harmonics;
            }
            if (mean > threshold && gain * (mean - 1) > best_score) {
                best_score = gain * (mean - 1);
                best = {1.0 * last / harmonics / size, 1.0 / series.size(), mean / threshold, mean,
                        std::sqrt(mean_power / (sum * sum + 1e-30))};
            }
        }
    }
    return best;
}

} // namespace gr::gpudsp
