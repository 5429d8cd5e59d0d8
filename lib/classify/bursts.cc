// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/bursts.h"

#include "core/algorithms.h"

#include <numeric>

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t frames_in_run = 8;

/// A patch ends this far below its highest cell, so that splatter does not tie bursts together.
constexpr float patch_depth = 0.01F;

/// The log-likelihood that a patch must have, against noise.
constexpr double patch_evidence = 32;

/// The mean over `frames` and `bins` to each side. Beyond the edges there is background.
values blurred(const values& ratio, std::size_t width, std::size_t frames, std::size_t bins)
{
    const std::size_t height = ratio.size() / width;
    const float weight = 1.0F / ((2 * frames + 1) * (2 * bins + 1));
    std::vector<double> sums(width);
    values out(ratio.size(), 1.0F), row(width + 2 * bins);
    for (std::size_t t = 0; t < height + frames; ++t) {
        if (t < height)
            for (std::size_t f = 0; f < width; ++f)
                sums[f] += ratio[t * width + f] - 1;
        if (t > 2 * frames)
            for (std::size_t f = 0; f < width; ++f)
                sums[f] -= ratio[(t - 2 * frames - 1) * width + f] - 1;
        if (t < frames)
            continue;
        std::copy(sums.begin(), sums.end(), row.begin() + bins);
        float* target = &out[(t - frames) * width];
        for (std::size_t offset = 0; offset <= 2 * bins; ++offset)
            for (std::size_t f = 0; f < width; ++f)
                target[f] += weight * row[f + offset];
    }
    return out;
}

/// The density of each cell that stands out at one of three scales, and 0 for the rest.
/// The coarse scales see clipped cells and need the finer to agree, or they would smear.
values marked(const values& ratio, const values& background)
{
    const std::size_t width = background.size();
    const values clipped = mapped(ratio, [](float value) { return std::min(value, 8.0F); });
    values fine = blurred(ratio, width, 1, 1);
    const values middle = blurred(clipped, width, 8, 2), coarse = blurred(clipped, width, 32, 4);
    for (std::size_t first = 0; first < fine.size(); first += width)
        for (std::size_t i = first; i < first + width; ++i) {
            const bool on = fine[i] > 7 || (middle[i] > 2.3F && fine[i] > 1.5F) ||
                            (coarse[i] > 1.5F && middle[i] > 1.35F && fine[i] > 1);
            fine[i] = on ? fine[i] * background[i - first] : 0.0F;
        }
    return fine;
}

struct flood {
    std::vector<std::size_t> cells;
    bool touches = false;
};

/// Takes the cells connected to `seed`, and leaves minus the seed's level in their place.
flood flood_from(values& marks, std::size_t seed, std::size_t width)
{
    const float top = marks[seed];
    flood taken{{seed}};
    marks[seed] = -top;
    const auto visit = [&](std::size_t cell) {
        taken.touches |= marks[cell] < -top;
        if (marks[cell] > top * patch_depth) {
            marks[cell] = -top;
            taken.cells.push_back(cell);
        }
    };
    for (std::size_t next = 0; next < taken.cells.size(); ++next) {
        const std::size_t cell = taken.cells[next];
        if (cell % width > 0)
            visit(cell - 1);
        if (cell % width + 1 < width)
            visit(cell + 1);
        if (cell >= width)
            visit(cell - width);
        if (cell + width < marks.size())
            visit(cell + width);
    }
    return taken;
}

patch describe(const spectrogram& picture, const values& background, const flood& taken)
{
    const std::size_t width = picture.bins;
    const auto [first, last] = std::minmax_element(taken.cells.begin(), taken.cells.end());
    std::size_t low = width, high = 0;
    values energy(width);
    for (const std::size_t cell : taken.cells) {
        low = std::min(low, cell % width);
        high = std::max(high, cell % width);
        energy[cell % width] += picture.cells[cell] - background[cell % width];
    }
    patch found;
    found.time = {*first / width * picture.hop, (*last / width + 2) * picture.hop};
    found.place = {picture.frequency(low - 0.5), picture.frequency(high + 0.5)};
    found.peak = picture.frequency(argmax(energy));
    found.energy = mean_of(energy) * picture.range.width() * picture.hop;
    found.skirt = taken.touches;
    return found;
}

/// In noise the lowest sixth of the means ends at 0.65 of the level, and 97% lie below 1.8.
float level_of_runs(const values& means)
{
    const float limit = quantile(means, 1.0 / 6) * 2.8F;
    const double share = mean_of(means, [&](float mean) { return mean <= limit; });
    return static_cast<float>(
        1.05 * mean_of(means, [&](float mean) { return mean <= limit ? mean : 0; }) / share);
}

} // namespace

values spectrogram::power_in(band place, span time) const
{
    const auto bin_of = [&](double frequency) {
        return std::clamp<std::ptrdiff_t>(
            std::lround((frequency - range.low) / range.width() * bins), 0, bins - 1);
    };
    const std::ptrdiff_t low = bin_of(place.low), high = bin_of(place.high);
    values power;
    for (std::size_t t = time.begin / hop; t < std::min(time.end / hop, frames()); ++t) {
        const float* row = &cells[t * bins];
        power.push_back(std::accumulate(row + low, row + high + 1, 0.0F) * range.width() / bins);
    }
    return power;
}

span spectrogram::busiest(band place, span time, std::size_t length) const
{
    if (length >= time.size())
        return time;
    const values power = power_in(place, time);
    std::size_t best = 0;
    double sum = 0, highest = 0;
    for (std::size_t t = 0, count = length / hop; t < power.size(); ++t) {
        sum += std::sqrt(power[t]) - (t < count ? 0 : std::sqrt(power[t - count]));
        if (t >= count && sum > highest) {
            highest = sum;
            best = t - count;
        }
    }
    const std::size_t begin = std::min(time.begin + best * hop, time.end - length);
    return {begin, begin + length};
}

float resting_level(const values& frames)
{
    const std::size_t length = std::min(frames_in_run, frames.size());
    values means(std::max<std::size_t>(frames.size() / frames_in_run, 1));
    for (std::size_t t = 0; t < means.size() * length; ++t)
        means[t / length] += frames[t] / length;
    return level_of_runs(means);
}

power_trace::power_trace(const series& x) : blocks(x.size() / block)
{
    for (std::size_t i = 0; i < blocks.size() * block; ++i)
        blocks[i / block] += power_of(x[i]) / block;
}

std::optional<float> power_trace::in_gaps(double usual) const
{
    // Lost samples are no gap.
    values low = blocks;
    erase_if(low, [&](float power) { return power < 1e-7 * usual || power > usual / 3; });
    if (low.size() < 3 + blocks.size() / 100)
        return {};
    const float limit = 2.5F * nth_smallest(low, blocks.size() / 100);
    erase_if(low, [&](float power) { return power > limit; });
    const auto power = static_cast<float>(mean_of(low));
    if (runs_in({0, blocks.size() * block}, power).size() < 4)
        return {};
    return power;
}

std::vector<span> power_trace::runs_in(span time, double noise) const
{
    std::vector<span> runs;
    bool on = false;
    for (std::size_t i = time.begin / block; i < std::min(time.end / block, blocks.size()); ++i) {
        if (!on && blocks[i] > 4 * noise)
            runs.push_back({i * block, 0});
        on = blocks[i] > (on ? 1.5 : 4) * noise;
        if (on)
            runs.back().end = (i + 1) * block;
    }
    return runs;
}

values background_of(const spectrogram& picture)
{
    const std::size_t runs = std::max<std::size_t>(picture.frames() / frames_in_run, 1);
    const std::size_t length = std::min(frames_in_run, picture.frames());
    std::vector<values> means(picture.bins, values(runs));
    for (std::size_t t = 0; t < runs * length; ++t)
        for (std::size_t f = 0; f < picture.bins; ++f)
            means[f][t / length] += picture.cells[t * picture.bins + f] / length;
    values background = mapped(means, level_of_runs);
    const float least = *std::max_element(picture.cells.begin(), picture.cells.end()) * 1e-7F;
    const values own = background;
    for (std::size_t f = 0; f < own.size(); ++f) {
        // A bin that reads low by chance would seem to hold a burst.
        const values near(own.begin() + (f - std::min<std::size_t>(f, 4)),
                          own.begin() + std::min(f + 5, own.size()));
        background[f] = std::max({own[f], quantile(near, 0.5), least, 1e-20F});
    }
    return background;
}

values background_beside(const spectrogram& picture, values background)
{
    const double usual = mean_of(background);
    values quietest;
    double least = 0.3 * usual;
    for (std::size_t t = 0; t + frames_in_run <= picture.frames(); t += frames_in_run / 2) {
        values run(picture.bins);
        for (std::size_t row = t; row < t + frames_in_run; ++row)
            for (std::size_t f = 0; f < picture.bins; ++f)
                run[f] += picture.cells[row * picture.bins + f] / frames_in_run;
        const double level = mean_of(run);
        if (level < least && level > 1e-7 * usual) {
            least = level;
            quietest = std::move(run);
        }
    }
    for (std::size_t f = 0; f < quietest.size(); ++f) {
        const values near(quietest.begin() + (f - std::min<std::size_t>(f, 2)),
                          quietest.begin() + std::min(f + 3, quietest.size()));
        background[f] = std::min<float>(background[f], 2 * mean_of(near) + 1e-3 * least);
    }
    return background;
}

std::vector<patch> find_patches(const spectrogram& picture, const values& background)
{
    values ratio = picture.cells;
    for (std::size_t first = 0; first < ratio.size(); first += picture.bins)
        for (std::size_t f = 0; f < picture.bins; ++f)
            ratio[first + f] /= background[f];
    values marks = marked(ratio, background);
    std::vector<std::pair<float, std::size_t>> seeds;
    for (std::size_t i = 0; i < marks.size(); ++i)
        if (marks[i] > 0)
            seeds.emplace_back(-marks[i], i);
    std::sort(seeds.begin(), seeds.end());

    std::vector<patch> patches;
    for (const auto& [negated, seed] : seeds) {
        if (marks[seed] <= 0)
            continue;
        const flood taken = flood_from(marks, seed, picture.bins);
        const double mean = mean_of(taken.cells, [&](std::size_t cell) { return ratio[cell]; });
        const double looks = 0.4 * taken.cells.size();
        if (mean > 1 && looks * (mean - 1 - std::log(mean)) > patch_evidence) {
            patches.push_back(describe(picture, background, taken));
            patches.back().level = -negated;
        }
    }
    std::stable_sort(patches.begin(), patches.end(), descending(&patch::energy));
    return patches;
}

} // namespace gr::gpudsp::classify
