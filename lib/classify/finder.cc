// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/finder.h"

#include "classify/isolate.h"
#include "core/algorithms.h"
#include "core/nvtx_range.h"

namespace gr::gpudsp::classify {

namespace {

/// The share of the band above which a hump is taken for part of the floor at first.
constexpr double widest_share = 0.55;
constexpr std::size_t most_steady = 128, most_bursts = 1024;

/// Scales to a power of 1, so that no level overflows later, and returns the power that it had.
double normalise(series& x)
{
    for (cfloat& value : x)
        if (!is_finite(value))
            value = 0;
    const double power = mean_of(x, [](std::complex<double> value) {
        return value.real() * value.real() + value.imag() * value.imag();
    });
    const double gain = power > 0 ? 1 / std::sqrt(power) : 0;
    for (cfloat& value : x)
        value = cfloat(std::complex<double>(value) * gain);
    return power;
}

/// Takes off the receiver's offset and returns it. The median of partial means ignores bursts.
cfloat remove_offset(series& x)
{
    constexpr std::size_t parts = 15;
    series means;
    for (std::size_t i = 0; i < parts; ++i)
        means.push_back(
            mean_value({x.begin() + x.size() * i / parts, x.begin() + x.size() * (i + 1) / parts}));
    const cfloat median(quantile(mapped(means, [](cfloat z) { return z.real(); }), 0.5),
                        quantile(mapped(means, [](cfloat z) { return z.imag(); }), 0.5));
    const values distances = mapped(means, [&](cfloat z) { return size_of(z - median); });
    const float scatter = quantile(distances, 0.5);
    if (size_of(median) < scatter)
        return {};
    series usual;
    for (std::size_t i = 0; i < parts; ++i)
        if (distances[i] <= 3 * scatter)
            usual.push_back(means[i]);
    const cfloat offset = mean_value(usual);
    for (cfloat& value : x)
        value -= offset;
    return offset;
}

/// The search of one segment.
class survey
{
public:
    survey(const series& samples, cfloat offset, spectrogram picture, wide_transform& transform)
        : d_count(samples.size()), d_offset(offset), d_picture(std::move(picture)),
          d_range(d_picture.range), d_background(background_of(d_picture)),
          d_patches(find_patches(d_picture, d_background)), d_slices(samples, transform)
    {
    }

    void find_steady(const finder::sink& found)
    {
        const span time = quiet_time();
        const density spectrum =
            density_over_own_floor(*d_slices.of(time), d_range, widest_share * d_range.width());
        const auto report = [&](const occupied_band& place, presence kind, double noise) {
            candidate signal =
                isolate(d_slices, time, place.extent, d_range, noise, carrier_of(place));
            signal.kind = kind;
            if (signal.time.size() > 0.9 * time.size())
                signal.time = {signal.time.begin == time.begin ? 0 : signal.time.begin,
                               signal.time.end == time.end ? d_count : signal.time.end};
            if (kind == presence::filling || is_new(signal))
                found(std::move(signal));
        };
        if (const auto wide = floor_hump(spectrum); wide && is_steady(*wide, time))
            report(*wide, presence::filling, quantile(spectrum.floor, 0.03));
        std::size_t reported = 0;
        for (const occupied_band& place : find_bands(spectrum, d_slices, time))
            if (!is_offset(place, spectrum) && is_steady(place, time) && reported++ < most_steady) {
                report(place, presence::steady, spectrum.floor_in(place.extent));
                forget_flicker_of(place);
            }
    }

    void find_bursts(const finder::sink& found)
    {
        for (std::size_t tried = 0; tried < most_bursts && !d_patches.empty(); ++tried) {
            const patch seed = take_train();
            const span time{seed.time.begin - std::min(seed.time.begin, d_picture.hop),
                            std::min(seed.time.end + d_picture.hop, d_count)};
            const bool lengthy = time.size() > d_count / 4;
            const density spectrum =
                density_over(*d_slices.of(time), d_range,
                             lengthy ? background_beside(d_picture, d_background) : d_background);
            const auto places = find_bands(spectrum, d_slices, time, seed.peak);
            if (places.empty())
                continue;
            const occupied_band& place = places.front();
            forget_parts_of(seed, place);
            const double noise = spectrum.floor_in(place.extent);
            candidate burst = isolate(d_slices, time, place.extent, d_range, noise);
            if (is_new(burst))
                found(std::move(burst));
        }
    }

private:
    /// The longest interval without a burst, if that is a fair part of the segment.
    span quiet_time() const
    {
        std::vector<span> busy;
        for (const patch& each : d_patches)
            if (each.energy > 0.02 * d_patches.front().energy)
                busy.push_back(each.time);
        std::sort(busy.begin(), busy.end(), ascending(&span::begin));
        busy.push_back({d_count, d_count});
        span longest;
        std::size_t free_from = 0;
        for (const span& each : busy) {
            if (each.begin > free_from + longest.size())
                longest = {free_from, each.begin};
            free_from = std::max(free_from, each.end);
        }
        double energy = 0;
        for (const patch& each : d_patches)
            energy += each.energy;
        const bool bursts_matter = energy > 0.1 * d_count;
        return bursts_matter && longest.size() > d_count / 3 ? longest : span{0, d_count};
    }

    /// Notes a candidate, unless one that was noted before accounts for it.
    bool is_new(const candidate& next)
    {
        const auto accounts = [&](const candidate& old) {
            return old.time.overlap(next.time) > 0.6 * next.time.size() &&
                   old.place.overlap(next.place) >
                       0.5 * std::min(old.place.width(), next.place.width()) &&
                   next.power < 2.5 * old.power;
        };
        if (std::any_of(d_noted.begin(), d_noted.end(), accounts))
            return false;
        d_noted.push_back({next.kind, next.time, next.place, next.power, {}});
        return true;
    }

    /// Whether the background holds the band's power, rather than bursts.
    bool is_steady(const occupied_band& place, span time) const
    {
        double background = 0, mean = 0;
        const std::size_t first = time.begin / d_picture.hop;
        const std::size_t end = std::min(time.end / d_picture.hop, d_picture.frames());
        const band near = place.extent.widened(d_range.width() / d_picture.bins);
        for (std::size_t f = 0; f < d_picture.bins; ++f) {
            if (!near.holds(d_picture.frequency(f)))
                continue;
            background += d_background[f] * (end - first);
            for (std::size_t t = first; t < end; ++t)
                mean += d_picture.cells[t * d_picture.bins + f];
        }
        const double excess = place.power * d_picture.bins / d_range.width() * (end - first);
        return mean - background < 0.5 * excess;
    }

    /// What is left of an offset that wanders.
    static bool is_offset(const occupied_band& place, const density& spectrum)
    {
        return std::abs(place.peak) < 1.5 * spectrum.step() &&
               place.extent.width() < std::max(8 * spectrum.step(), 1e-3);
    }

    /// A strong offset in the very middle of a signal is that signal's carrier.
    cfloat carrier_of(const occupied_band& place) const
    {
        const bool centred = std::abs(place.extent.centre()) < 0.04 * place.extent.width();
        return centred && power_of(d_offset) > 0.8 * place.power ? d_offset : cfloat();
    }

    /// A steady signal's own changes make patches too.
    void forget_flicker_of(const occupied_band& place)
    {
        const band near = place.extent.widened(place.extent.width() / 2 + 0.01);
        erase_if(d_patches, [&](const patch& each) {
            const double share = each.energy / each.time.size() / place.power;
            return share < (near.holds(each.peak) ? 1.5 : 2e-3);
        });
    }

    void forget_parts_of(const patch& burst, const occupied_band& place)
    {
        const double slack = 6.0 * d_picture.hop + 0.03 * burst.time.size();
        erase_if(d_patches, [&](const patch& each) {
            const double early = 1.0 * burst.time.begin - each.time.begin;
            const double late = 1.0 * each.time.end - burst.time.end;
            const auto holds = [&](const band& part) { return part.holds(each.peak); };
            const bool its_own =
                holds(place.extent) || std::any_of(place.parts.begin(), place.parts.end(), holds);
            if (early > slack || late > slack)
                return its_own && each.time.overlap(burst.time) > 0.6 * each.time.size();
            const bool in_step = early > -slack && late > -slack;
            return its_own || each.skirt || each.energy < (in_step ? 0.1 : 0.01) * burst.energy;
        });
    }

    /// The share of a patch's power that is one steady tone.
    double purity(const patch& pulse)
    {
        const auto spectrum = d_slices.of(pulse.time);
        values power;
        for (auto k = spectrum->bin_of(pulse.place.low); k <= spectrum->bin_of(pulse.place.high);
             ++k)
            power.push_back(power_of(spectrum->bins[wrapped(k, spectrum->bins.size())]));
        const std::ptrdiff_t peak = argmax(power);
        const values line(power.begin() + std::max<std::ptrdiff_t>(peak - 2, 0),
                          power.begin() + std::min<std::ptrdiff_t>(peak + 3, power.size()));
        return mean_of(line) * line.size() / (mean_of(power) * power.size());
    }

    /// Takes the strongest patch with those that continue it. A bare pulse of carrier says nothing
    /// alone, so it reaches across long gaps for the rest of its train.
    patch take_train()
    {
        patch train = d_patches.front();
        d_patches.erase(d_patches.begin());
        const double hop = d_picture.hop, length = train.time.size(), pure = purity(train);
        const double reach = pure > 0.65   ? std::min(10 * length, 90 * hop)
                             : pure > 0.25 ? std::min(0.6 * length, 32 * hop)
                                           : 2 * hop;
        for (std::size_t before = 0; before != d_patches.size();) {
            before = d_patches.size();
            erase_if(d_patches, [&](const patch& each) {
                const double gap = -each.time.overlap(train.time);
                // Slow FSK leaves one tone just as it takes up another.
                const bool follows = pure > 0.65 && std::abs(gap + 2 * hop) <= 2 * hop;
                if (each.level < 0.15 * train.level || each.level > 7 * train.level ||
                    gap > reach || !(train.place.holds(each.peak) || follows))
                    return false;
                train.time = {std::min(train.time.begin, each.time.begin),
                              std::max(train.time.end, each.time.end)};
                train.energy += each.energy;
                return true;
            });
        }
        return train;
    }

    std::size_t d_count;
    cfloat d_offset;
    spectrogram d_picture;
    band d_range;
    values d_background;
    std::vector<patch> d_patches;
    slicer d_slices;
    std::vector<candidate> d_noted;
};

spectrum_config frames_of(std::size_t fft_size)
{
    spectrum_config config;
    config.fft_size = static_cast<std::int64_t>(fft_size);
    config.overlap = 0.5;
    config.scaling = spectrum_scaling::density;
    config.decibels = false;
    return config;
}

} // namespace

finder::finder(std::size_t fft_size, std::size_t longest, bool real_input,
               const engine_options& options)
    : d_fft_size(fft_size), d_range{real_input ? 0.0 : -0.5, 0.5},
      d_device(device::open(options, "modulation_classifier")),
      d_transform(make_for_backend<wide_transform>(*d_device, transform_size(longest))),
      d_frames(spectrum_engine::make(frames_of(fft_size), {d_device->name(), options.threads}))
{
}

spectrogram finder::picture_of(const series& x)
{
    const nvtx_range profiled("spectrogram");
    const auto bins = static_cast<std::size_t>(d_range.width() * d_fft_size);
    spectrogram picture{d_range, d_fft_size / 2, bins, {}};
    picture.cells.reserve(x.size() / picture.hop * bins);
    const auto keep = [&](const row_batch& batch) {
        for (std::size_t row = 1; row <= batch.rows; ++row) {
            const float* end = batch.planes[0] + row * d_fft_size;
            picture.cells.insert(picture.cells.end(), end - bins, end);
        }
    };
    d_frames->reset();
    feed(*d_frames, {{x.data()}, x.size()}, keep);
    finish(*d_frames, keep);
    return picture;
}

void finder::run(series samples, const sink& found)
{
    d_offset_power = 0;
    // A real signal has half of its power at negative frequencies.
    const double power = normalise(samples) / d_range.width();
    if (samples.size() < 2 * d_fft_size || power == 0)
        return;
    const cfloat offset = remove_offset(samples);
    const double rest = mean_of(samples, power_of);
    if (power_of(offset) > 10 * rest / d_fft_size)
        d_offset_power = power_of(offset) * power * d_range.width();
    if (rest < 1e-11)
        return;
    const sink rescaled = [&](candidate each) {
        each.power *= power;
        found(std::move(each));
    };
    survey search(samples, offset, picture_of(samples), *d_transform);
    search.find_steady(rescaled);
    search.find_bursts(rescaled);
}

} // namespace gr::gpudsp::classify
