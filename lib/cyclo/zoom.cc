// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/zoom.h"

#include "core/algorithms.h"
#include "dsp/complex.h"
#include "dsp/host_fft.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

using samples = std::vector<cfloat>;
using values = std::vector<float>;

constexpr std::size_t fewest_samples = 256, most_samples = 1 << 17;
/// A band is sampled at twice its width, and its filter leaves little for lines beyond this.
constexpr double highest_line = 0.42;
constexpr std::size_t most_echoes = 16, longest_bend = 128;
constexpr std::size_t series_in_band = 8;

samples transformed(fft_kind kind, const samples& x, std::size_t size)
{
    host_fft fft(kind, size);
    const cfloat* result = fft.run(x);
    return {result, result + size};
}

template <class Function>
auto tabulated(std::size_t count, Function&& function)
{
    std::vector<decltype(function(count))> table(count);
    for (std::size_t n = 0; n < count; ++n)
        table[n] = function(n);
    return table;
}

template <class T, class Function>
auto mapped(const std::vector<T>& x, Function&& function)
{
    return tabulated(x.size(), [&](std::size_t n) { return function(x[n]); });
}

values powers_of(const samples& x)
{
    return mapped(x, [](cfloat z) { return power_of(z); });
}

/// Circular, and for every lag. The transform of `x` is `bins`.
samples autocorrelation(const samples& bins)
{
    return transformed(fft_kind::inverse,
                       mapped(bins, [](cfloat bin) { return cfloat(power_of(bin)); }), bins.size());
}

/// Rises from 0 to 1 as `x` does.
float ramp(double x) { return x >= 1 ? 1 : static_cast<float>(0.5 - 0.5 * std::cos(pi * x)); }

/// Gives `x` no mean, a power of 1 and soft ends. False if nothing is left of it.
bool prepare(samples& x)
{
    const cdouble mean = std::accumulate(x.begin(), x.end(), cdouble(),
                                         [](cdouble sum, cfloat z) { return sum + cdouble(z); }) /
                         static_cast<double>(x.size());
    double energy = 0;
    for (const cfloat z : x)
        energy += std::norm(cdouble(z) - mean);
    const double gain = std::sqrt(x.size() / energy);
    for (std::size_t n = 0; n < x.size() && energy > 0; ++n)
        x[n] = cfloat((cdouble(x[n]) - mean) * gain) *
               ramp(64.0 * std::min(n, x.size() - n) / x.size());
    return energy > 0;
}

/// Clears the bins of tones that last throughout. They would draw the bands to themselves, and
/// beat with one another.
void remove_tones(const samples& x, samples& bins)
{
    constexpr std::size_t blocks = 8, reach = 16;
    const std::size_t size = bins.size() / 16;
    const values taper = tabulated(size, [&](std::size_t n) {
        return static_cast<float>(std::pow(std::sin(pi * n / size), 4));
    });
    values mean(size), least(size, HUGE_VALF);
    host_fft fft(fft_kind::forward, size);
    for (std::size_t block = 0; block < blocks; ++block) {
        const cfloat* first = &x[(x.size() - size) * (2 * block + 1) / (2 * blocks)];
        std::transform(taper.begin(), taper.end(), first, fft.in(), std::multiplies<>());
        const cfloat* spectrum = fft.run();
        for (std::size_t k = 0; k < size; ++k) {
            mean[k] += power_of(spectrum[k]) / blocks;
            least[k] = std::min(least[k], power_of(spectrum[k]));
        }
    }
    for (std::size_t k = size; k < 2 * size; ++k) {
        if (least[k % size] < 0.3 * mean[k % size])
            continue;
        const float floor = median(
            tabulated(2 * reach + 1, [&](std::size_t i) { return mean[(k + i - reach) % size]; }));
        if (least[k % size] > 4 * floor)
            for (std::size_t i = 16 * (k - 2); i <= 16 * (k + 2); ++i)
                bins[i % bins.size()] = 0;
    }
}

/// The filter of a band, at `place` from 0 to 1.
float band_gain(double place) { return ramp(5 * std::min(place, 1 - place)); }

/// The first of the `count` bins that hold most power, their middle ones counting most.
std::size_t strongest_band(const values& power, std::size_t count)
{
    constexpr std::size_t parts = 32;
    const std::size_t step = count / parts;
    const auto sums = tabulated(power.size() / step, [&](std::size_t i) {
        return std::accumulate(&power[i * step], &power[i * step] + step, 0.0);
    });
    return step * argmax(tabulated(sums.size(), [&](std::size_t first) {
               double sum = 0;
               for (std::size_t i = 0; i < parts; ++i)
                   sum += sums[(first + i) % sums.size()] * (i + 0.5) * (parts - 0.5 - i);
               return sum;
           }));
}

/// The most that 4, 8, 16 ... adjacent bins hold of the power above the noise.
std::vector<double> shares_of(const values& power, bool real)
{
    const std::size_t used = power.size() / (real ? 2 : 1);
    values twice(power.begin(), power.begin() + used); // A band may lie across 0 Hz.
    twice.insert(twice.end(), power.begin(), power.begin() + used);
    const continuum all(twice.data(), twice.size());
    const double noise = nth_smallest(
        tabulated(64, [&](std::size_t i) { return all.mean(i * used / 64, (i + 1) * used / 64); }),
        16);
    std::vector<double> shares;
    double most = 1e-30;
    for (std::size_t count = 4; count < 2 * used; count *= 2) {
        const std::size_t width = std::min(count, used);
        for (std::size_t first = 0; first < used; first += count / 4)
            most = std::max(most, (all.mean(first, first + width) - noise) * width);
        shares.push_back(most);
    }
    for (double& share : shares)
        share /= most;
    return shares;
}

/// Likewise for any number of bins.
double share_of(const std::vector<double>& shares, double bins)
{
    const double place = std::clamp(std::log2(bins / 4), 0.0, shares.size() - 1.001);
    const auto below = static_cast<std::size_t>(place);
    return shares[below] * std::pow(shares[below + 1] / shares[below], place - below);
}

/// The spectrum of the strongest band of `count` bins, centred in twice as many, with a power of 1.
samples band_of(const samples& bins, const values& power, std::size_t count)
{
    const std::size_t first = strongest_band(power, count);
    samples moved(2 * count);
    for (std::size_t k = 0; k < count; ++k)
        moved[(k + count + count / 2) % moved.size()] =
            bins[(first + k) % bins.size()] * band_gain(1.0 * k / count);
    const auto gain =
        static_cast<float>(1 / std::sqrt(energy_of(moved.data(), moved.size()) + 1e-30));
    for (cfloat& bin : moved)
        bin *= gain;
    return moved;
}

samples strongest_stretch(const samples& y)
{
    const std::size_t length = std::min(y.size(), most_samples), step = length / 4;
    const auto best =
        y.begin() + step * argmax(tabulated((y.size() - length) / step + 1, [&](std::size_t i) {
                        return energy_of(&y[i * step], length);
                    }));
    return {best, best + length};
}

/// function(x[n + lag], x[n]), with x taken as periodic.
template <class T, class Function>
auto across(const std::vector<T>& x, std::size_t lag, Function&& function)
{
    std::vector<decltype(function(x[0], x[0]))> result(x.size());
    const auto wrap = std::transform(x.begin() + lag, x.end(), x.begin(), result.begin(), function);
    std::transform(x.begin(), x.begin() + lag, x.end() - lag, wrap, function);
    return result;
}

float size_of(cfloat z) { return std::sqrt(power_of(z)); }

/// 0 for equal phases. Each value counts by its size, so that noise between bursts does not.
float phase_distance(cfloat a, cfloat b)
{
    const cfloat turn = times_conjugate(a, b);
    const float size = size_of(turn);
    return (size - turn.real()) / std::sqrt(size + 1e-20F);
}

/// The lags at which the autocorrelation has a peak that stands alone: the first ones, and the
/// highest of the rest. OFDM's pilots give many beside that of its prefix.
std::vector<std::size_t> echoes_in(const samples& correlation)
{
    const values size = tabulated(correlation.size() / 4,
                                  [&](std::size_t lag) { return size_of(correlation[lag]); });
    const continuum around(size.data(), size.size());
    std::vector<std::size_t> lags;
    for (std::size_t lag = 24; lag < correlation.size() / 16; ++lag)
        if (size[lag] > 3.7 * std::min(around.mean(lag / 2, lag - 3),
                                       around.mean(lag + 4, lag + lag / 2)) &&
            std::max_element(&size[lag - 6], &size[lag + 7]) == &size[lag])
            lags.push_back(lag);
    if (lags.size() > most_echoes) {
        std::partial_sort(lags.begin() + most_echoes * 3 / 4, lags.begin() + most_echoes,
                          lags.end(),
                          [&](std::size_t a, std::size_t b) { return size[a] > size[b]; });
        lags.resize(most_echoes);
    }
    return lags;
}

/// Sums of `count` values each.
values summed(const values& x, std::size_t count)
{
    return tabulated(x.size() / count, [&](std::size_t n) {
        return std::accumulate(&x[n * count], &x[n * count] + count, 0.0F);
    });
}

/// The part of each value that has the phase of `direction`.
values along(const samples& x, cfloat direction)
{
    const cfloat unit = std::polar(1.0F, std::arg(direction));
    return mapped(x, [&](cfloat z) { return times_conjugate(z, unit).real(); });
}

constexpr auto turn = [](cfloat later, cfloat earlier) { return times_conjugate(later, earlier); };

cfloat sum_of(const samples& x) { return std::accumulate(x.begin(), x.end(), cfloat()); }

/// 0 for values with the phase of their mean.
values distances_from_mean(const samples& x)
{
    const cfloat mean = std::polar(1.0F, std::arg(sum_of(x)));
    return mapped(x, [&](cfloat z) { return size_of(z) - times_conjugate(z, mean).real(); });
}

/// The spectrum that the power of `y` would have on average, if the phases of its bins were random.
continuum beats_of(const samples& y)
{
    const samples correlation = autocorrelation(transformed(fft_kind::forward, y, y.size()));
    const float gain = 1 / (correlation[0].real() + 1e-30F);
    const samples bins = transformed(
        fft_kind::forward,
        mapped(correlation, [&](cfloat z) { return cfloat(power_of(z * gain)); }), y.size());
    const values power =
        tabulated(y.size() / 2, [&](std::size_t k) { return std::abs(bins[k].real()); });
    return {power.data(), power.size()};
}

/// Taken over short runs, so that bursts do not raise it.
double kurtosis_of(const values& power)
{
    constexpr std::size_t run = 64;
    const values sums = summed(power, run);
    return run * std::inner_product(power.begin(), power.end(), power.begin(), 0.0) /
           std::inner_product(sums.begin(), sums.end(), sums.begin(), 1e-30);
}

/// The lines of the band with the spectrum `bins`, in cycles a sample of its own.
class band_search
{
public:
    band_search(const samples& bins, double false_alarms)
        : d_false_alarms(false_alarms / series_in_band)
    {
        const samples whole = transformed(fft_kind::inverse, bins, bins.size());
        const samples part = strongest_stretch(whole);
        d_power = powers_of(part);
        add_steps(part);
        if (!lines.empty())
            describe_lines(part);
        add_sweep(part, whole);
        d_power = powers_of(whole);
        add_echoes(whole, autocorrelation(bins));
    }

    std::vector<band_line> lines;

private:
    void add(band_series kind, const values& series)
    {
        for (const series_line& line : find_lines(series, d_power, highest_line, d_false_alarms))
            lines.push_back({line, kind});
    }

    /// The line is from sums of `count` samples.
    void add_slow(band_series kind, series_line line, std::size_t count, double lag)
    {
        line.frequency /= count;
        line.step /= count;
        lines.push_back({line, kind, lag});
    }

    void add_steps(const samples& y)
    {
        add(band_series::power, d_power);
        add(band_series::steps, across(y, 2, [](cfloat a, cfloat b) { return power_of(a - b); }));
        const values slopes = across(mapped(d_power, [](float power) { return std::sqrt(power); }),
                                     3, std::minus<>());
        add(band_series::envelope_steps, mapped(slopes, [](float slope) { return slope * slope; }));
        add(band_series::rises,
            mapped(slopes, [](float slope) { return slope * std::max(slope, 0.0F); }));
        add(band_series::frequency_steps, across(across(y, 2, turn), 3, phase_distance));
        add(band_series::doubled_turns, distances_from_mean(across(y, 3, [](cfloat a, cfloat b) {
                const cfloat z = turn(a, b);
                return times(z, z) / (size_of(z) + 1e-20F);
            })));
    }

    /// The phase of a chirp has a constant second difference. That of other signals is 0 on
    /// average. Its breaks are brief, so their power is spread over many harmonics.
    void add_sweep(const samples& part, const samples& whole)
    {
        const double fourth =
            std::inner_product(d_power.begin(), d_power.end(), d_power.begin(), 0.0);
        for (std::size_t lag = 4; lag <= longest_bend && lag < part.size() / 64; lag *= 2) {
            const auto bends = [lag](const samples& y) {
                return across(across(y, lag, turn), lag, turn);
            };
            const cfloat sum = sum_of(bends(part));
            if (size_of(sum) < 0.12 * fourth || std::abs(std::arg(sum)) <= 0.4)
                continue;
            const std::size_t count = lag / 2;
            if (const auto comb =
                    find_comb(summed(along(bends(whole), sum), count), d_false_alarms))
                add_slow(band_series::sweep, *comb, count,
                         pi * lag * lag / std::abs(std::arg(sum)));
            return;
        }
    }

    void add_echoes(const samples& y, const samples& correlation)
    {
        for (const std::size_t lag : echoes_in(correlation)) {
            const std::size_t count = next_power_of_two(lag) / 32;
            const values series = summed(along(across(y, lag, turn), correlation[lag]), count);
            for (const series_line& line : find_lines(series, summed(d_power, count), highest_line,
                                                      d_false_alarms / most_echoes))
                add_slow(band_series::echo, line, count, lag);
        }
    }

    void describe_lines(const samples& y)
    {
        const continuum of_power = beats_of(y), of_steps = beats_of(across(y, 2, std::minus<>()));
        const std::size_t size = y.size();
        const double kurtosis = kurtosis_of(d_power);
        for (band_line& line : lines) {
            const continuum& beats = line.series == band_series::steps ? of_steps : of_power;
            const auto step = static_cast<std::size_t>(std::lround(line.step * size));
            const auto contrast = [&](double frequency, std::size_t steps) {
                const std::size_t bin =
                    std::max<std::size_t>(std::lround(frequency * size), 4 * step);
                const std::size_t side = std::min(bin / 2, steps * step);
                return beats.mean(bin - step / 2, bin + step / 2 + 1) /
                       std::max({beats.mean(bin - side - step, bin - step),
                                 beats.mean(bin + step + 1, bin + step + 1 + side), 1e-30});
            };
            line.beat = contrast(line.frequency, 64);
            double most = std::max(line.beat, contrast(line.frequency, 4));
            for (int order = 2; order <= 4 && !is_quadratic(line.series); ++order)
                for (const double beat : {line.frequency / order, (1 - line.frequency) / order})
                    most = std::max({most, contrast(beat, 4), contrast(beat, 64)});
            // The edges of a band of noise also raise low bumps, which many segments make
            // significant.
            line.foreseen = line.ratio < most || line.contrast < 3;
            line.kurtosis = kurtosis;
        }
    }

    double d_false_alarms;
    values d_power;
};

} // namespace

std::vector<band_line> zoom_in(samples x, bool real, double false_alarms, thread_pool& pool)
{
    std::vector<band_line> lines;
    if (x.size() < 4 * fewest_samples || !prepare(x))
        return lines;
    samples bins = transformed(fft_kind::forward, x, transform_size(x.size()));
    const double whole = energy_of(bins.data(), bins.size());
    remove_tones(x, bins);
    if (real)
        std::fill(bins.begin() + bins.size() / 2, bins.end(), cfloat());
    if (energy_of(bins.data(), bins.size()) < 1e-6 * whole)
        return lines;
    const values power = powers_of(bins);
    std::vector<std::size_t> counts;
    for (std::size_t count = bins.size() / (real ? 2 : 1); 2 * count >= fewest_samples; count /= 2)
        counts.push_back(count);
    const std::vector<double> shares = shares_of(power, real);
    std::vector<std::vector<band_line>> found(counts.size());
    pool.for_each(counts.size(), [&](std::size_t i, std::size_t) {
        found[i] = band_search(band_of(bins, power, counts[i]), false_alarms / counts.size()).lines;
    });
    for (std::size_t i = 0; i < counts.size(); ++i)
        for (band_line line : found[i]) {
            line.width = 1.0 * counts[i] / bins.size();
            line.frequency *= 2 * line.width;
            line.step *= 2 * line.width;
            line.lag /= 2 * line.width;
            line.share = share_of(shares, 2 * line.frequency * bins.size());
            lines.push_back(line);
        }
    return lines;
}

} // namespace gr::gpudsp
