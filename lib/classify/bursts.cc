// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/bursts.h"

#include <gnuradio/gpudsp/engine/window.h>

#include "classify/segment_passes.h"
#include "core/algorithms.h"
#include "core/nvtx_range.h"

#include <numeric>

namespace gr::gpudsp::classify {

namespace {

/// A patch ends this far below its highest cell, so that splatter does not tie bursts together.
constexpr float patch_depth = 0.01F;

/// The log-likelihood that a patch must have, against noise.
constexpr double patch_evidence = 32;

struct flood {
    std::vector<std::size_t> cells;
    bool touches = false;
};

/// Takes the cells connected to `seed`, and leaves minus the seed's level in their place.
flood flood_from(float* marks, std::size_t count, std::size_t seed, std::size_t width)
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
        if (cell + width < count)
            visit(cell + width);
    }
    return taken;
}

patch describe(const spectrogram& picture, const values& background, const flood& taken)
{
    const std::size_t width = picture.bins;
    const auto [first, last] = std::minmax_element(taken.cells.begin(), taken.cells.end());
    std::size_t low = width, high = 0;
    values energy(width), frames(*last / width + 1 - *first / width);
    for (const std::size_t cell : taken.cells) {
        low = std::min(low, cell % width);
        high = std::max(high, cell % width);
        const float excess = picture.cells[cell] - background[cell % width];
        energy[cell % width] += excess;
        frames[cell / width - *first / width] += excess;
    }
    const float top = frames[argmax(frames)];
    const float faint = std::min(0.02F * top, top);
    const auto counts = [&](float sum) { return sum >= faint; };
    const std::size_t begin = std::find_if(frames.begin(), frames.end(), counts) - frames.begin();
    const std::size_t end = frames.rend() - std::find_if(frames.rbegin(), frames.rend(), counts);
    patch found;
    found.time = {*first / width * picture.hop, (*last / width + 2) * picture.hop};
    found.body = {(*first / width + begin) * picture.hop, (*first / width + end + 1) * picture.hop};
    found.place = {picture.frequency(low - 0.5), picture.frequency(high + 0.5)};
    found.peak = picture.frequency(argmax(energy));
    found.energy = mean_of(energy) * picture.range.width() * picture.hop;
    found.skirt = taken.touches;
    return found;
}

} // namespace

spectrograph::spectrograph(segment& samples, std::size_t fft_size, band range)
    : d_source(samples), d_range(range)
{
    const std::vector<double> taps = window_spec("hann").taps(fft_size, "modulation_classifier");
    const double norm = std::sqrt(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0));
    d_window = samples.backend().upload(
        mapped(taps, [&](double tap) { return static_cast<float>(tap / norm); }));
    make_room();
}

void spectrograph::make_room()
{
    device& on = d_source.backend();
    if (const std::size_t size = 2 * d_source.size(); size > d_host_cells.size()) {
        d_cells = on.allocate<float>(size);
        d_host_cells = on.is_gpu() ? on.allocate_host<float>(size) : d_cells;
    }
}

spectrogram spectrograph::take()
{
    const nvtx_range profiled("spectrogram");
    make_room();
    const std::size_t size = d_window.size(), hop = size / 2, frames = d_source.size() / hop - 1;
    const auto bins = static_cast<std::size_t>(d_range.width() * size);
    const std::size_t runs = ceil_div<std::size_t>(frames, frames_in_run);
    auto* means = reinterpret_cast<float*>(d_source.scratch());
    auto *levels = d_source.results<float>(), *tops = levels + bins;
    const take_frames task{d_source.samples(),
                           d_window.data(),
                           static_cast<int>(size),
                           static_cast<int>(bins),
                           static_cast<int>(frames),
                           d_cells.data(),
                           means,
                           tops};
    d_source.run(task, runs, task.bytes());
    const find_levels resting{means, task.bins, std::max(task.frames / frames_in_run, 1), levels};
    d_source.run(resting, bins, resting.bytes());
    if (device& on = d_source.backend(); on.is_gpu()) {
        on.copy(d_host_cells.data(), d_cells.data(), frames * bins * sizeof(float),
                stream_id::compute);
        d_source.wait();
    }
    return {d_range,
            hop,
            bins,
            frames,
            d_host_cells.data(),
            d_cells.data(),
            &d_source,
            {levels, tops},
            *std::max_element(tops, tops + runs)};
}

values spectrogram::power_in(band place, span time) const
{
    const auto bin_of = [&](double frequency) {
        return std::clamp<std::ptrdiff_t>(
            std::lround((frequency - range.low) / range.width() * bins), 0, bins - 1);
    };
    const std::ptrdiff_t low = bin_of(place.low), high = bin_of(place.high);
    const std::size_t first = time.begin / hop, end = std::min(time.end / hop, frames);
    const int count = first < end ? static_cast<int>(end - first) : 0;
    // A few frames take the host less time than a launch does.
    const bool few = count < 512;
    const sum_cells pass{(few ? cells : backend_cells) + std::min(first, end) * bins + low,
                         static_cast<int>(bins), static_cast<int>(high + 1 - low),
                         static_cast<float>(range.width() / bins), source->results<float>()};
    if (few) {
        for (int t = 0; t < count; ++t)
            pass(0, t);
    } else {
        run_pass(source->backend(), pass, 1, count);
        source->wait();
    }
    return {pass.sums, pass.sums + count};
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
    const std::size_t length = std::min<std::size_t>(frames_in_run, frames.size());
    values means(std::max<std::size_t>(frames.size() / frames_in_run, 1));
    for (std::size_t t = 0; t < means.size() * length; ++t)
        means[t / length] += frames[t] / length;
    return level_of_runs<one_thread>({means.data(), static_cast<int>(means.size())});
}

double correlation(const values& a, const values& b)
{
    const double mean_a = mean_of(a), mean_b = mean_of(b);
    double ab = 0, aa = 1e-30, bb = 1e-30;
    for (std::size_t i = 0; i < a.size(); ++i) {
        ab += (a[i] - mean_a) * (b[i] - mean_b);
        aa += (a[i] - mean_a) * (a[i] - mean_a);
        bb += (b[i] - mean_b) * (b[i] - mean_b);
    }
    return ab / std::sqrt(aa * bb);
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

std::optional<std::size_t> power_trace::step_in(span run) const
{
    constexpr std::size_t shortest = 8;
    if (run.size() < 2 * shortest * block)
        return {};
    const values levels =
        mapped(values(blocks.begin() + run.begin / block, blocks.begin() + run.end / block),
               [](float power) { return std::log(power); });
    const double first = quantile({levels.begin(), levels.begin() + shortest}, 0.5);
    const double last = quantile({levels.end() - shortest, levels.end()}, 0.5);
    const auto is_near = [](double level) {
        return [=](float own) { return std::abs(own - level) < std::log(2); };
    };
    const auto step = std::find_if(levels.begin() + shortest / 2, levels.end(), is_near(last));
    const auto fitting = std::count_if(levels.begin(), step, is_near(first)) +
                         std::count_if(step, levels.end(), is_near(last));
    if (std::abs(first - last) < std::log(5) || fitting + 3 < 0.98 * levels.size())
        return {};
    return run.begin + (step - levels.begin()) * block;
}

values background_of(const spectrogram& picture)
{
    const float least = picture.highest * 1e-7F;
    const values& own = picture.levels;
    values background(own.size());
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
    for (std::size_t t = 0; t + frames_in_run <= picture.frames; t += frames_in_run / 2) {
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
    const nvtx_range profiled("patches");
    segment& samples = *picture.source;
    const std::size_t count = picture.frames * picture.bins;
    auto *usual = samples.arguments<float>(), *marks = samples.results<float>();
    std::copy(background.begin(), background.end(), usual);
    const mark_cells task{picture.backend_cells, usual, static_cast<int>(picture.bins),
                          static_cast<int>(picture.frames), marks};
    samples.run(task, ceil_div<std::size_t>(picture.frames, mark_cells::tile), task.bytes());
    std::vector<std::pair<float, std::size_t>> seeds;
    for (std::size_t first = 0; first < count; first += picture.bins) {
        const float* row = marks + first;
        if (one_thread::highest({marks + first, task.bins}, 0, [](int) { return true; }) < 0)
            continue;
        for (std::size_t f = 0; f < picture.bins; ++f)
            if (row[f] > 0)
                seeds.emplace_back(-row[f], first + f);
    }
    std::sort(seeds.begin(), seeds.end());

    std::vector<patch> patches;
    for (const auto& [negated, seed] : seeds) {
        if (marks[seed] <= 0)
            continue;
        const flood taken = flood_from(marks, count, seed, picture.bins);
        const double mean = mean_of(taken.cells, [&](std::size_t cell) {
            return picture.cells[cell] / background[cell % picture.bins];
        });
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
