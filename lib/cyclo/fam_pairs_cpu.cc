// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage on a CPU. Each lane of a vector follows one line, so the lanes share the lower
// channel, read neighbouring upper ones, and never exchange anything.
#include "cyclo/fam_pairs_cpu.h"

#include "cyclo/cpu_stages.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cyclo/fam_pairs_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "dsp/lane_fft_inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::HWY_NAMESPACE {
namespace {

namespace fft = lane_fft::HWY_NAMESPACE;
namespace hn = hwy::HWY_NAMESPACE;

constexpr int width = HWY_HAVE_SCALABLE ? 4 : std::clamp<int>(HWY_LANES(float), 4, most_cpu_lanes);
using lanes = float __attribute__((vector_size(width * sizeof(float)), may_alias));

struct complex_lanes {
    lanes x, y;
};

/// One frame of a panel.
struct panel_row {
    float real[2 * width], imag[2 * width];
};

/// The panels of one window. The first begins a vector before channel 0.
struct panel_view {
    panel_row* rows;
    std::size_t places;

    explicit panel_view(const cpu_channels& channels)
        : rows(reinterpret_cast<panel_row*>(channels.panels)), places(channels.places)
    {
    }

    /// The panel that has `channel` in its first half.
    HWY_INLINE panel_row* of(int channel) const
    {
        return rows + static_cast<unsigned>(channel + width) / width * places;
    }

    HWY_INLINE const float* first_of(int channel) const
    {
        return of(channel)->real + static_cast<unsigned>(channel) % width;
    }
};

/// A vector of upper channels times one lower channel, frame by frame.
struct products {
    const float* upper; ///< In the first row of a panel.
    const kernel_complex* lower;

    static constexpr int row = sizeof(panel_row) / sizeof(float);

    HWY_INLINE products operator+(int place) const { return {upper + place * row, lower + place}; }

    HWY_INLINE complex_lanes operator[](int place) const
    {
        complex_lanes value;
        std::memcpy(&value.x, upper + place * row, sizeof(lanes));
        std::memcpy(&value.y, upper + place * row + row / 2, sizeof(lanes));
        return fft::times(value, lower[place]);
    }
};

/// Raises `best`, which is indexed by q, to the bins within reach. The others are not computed.
template <int N>
struct keep_largest {
    lanes* best;

    HWY_INLINE void operator()(int k, int part, const complex_lanes& bin) const
    {
        constexpr int step = N / lane_fft::radix(N);
        const int q = k + part * step - (part * step < N / 2 ? 0 : N);
        if (q < -N / 4 || q > N / 4)
            return;
        const lanes power = bin.x * bin.x + bin.y * bin.y;
        best[q] = power > best[q] ? power : best[q];
    }
};

/// Raises `best` to the pairs that a vector of lines has with each of `lowers`.
template <int N>
void correlate_pairs(const cpu_strip& strip, int first_line, index_range lowers, lanes* best)
{
    const panel_view panels(strip.channels);
    const kernel_complex* by_channel = strip.channels.by_channel;
    auto* work = reinterpret_cast<complex_lanes*>(strip.scratch);
    const int step = strip.grid.conjugate ? -1 : 1;
    int upper = strip.grid.pair(first_line, lowers.first).upper;
    for (int lower = lowers.first; lower <= lowers.last; ++lower, upper += step)
        fft::forward<N>(products{panels.first_of(upper), by_channel + lower * panels.places}, work,
                        keep_largest<N>{best});
}

auto pairs_function(int frames)
{
    constexpr std::array from_16_frames = {
        correlate_pairs<16>,   correlate_pairs<32>,   correlate_pairs<64>,
        correlate_pairs<128>,  correlate_pairs<256>,  correlate_pairs<512>,
        correlate_pairs<1024>, correlate_pairs<2048>, correlate_pairs<4096>};
    return from_16_frames.at(std::ilogb(frames / 16));
}

/// Raises the surface to one vector of pairs.
void pool_cells(const cpu_strip& strip, index_range lines, int lower, const lanes* cells)
{
    const fam_grid grid = strip.grid;
    for (int line = lines.first; line <= lines.last; ++line) {
        if (lower < grid.first_lower(line) || lower > grid.last_lower(line))
            continue;
        for (int q = -grid.reach(); q <= grid.reach(); ++q)
            grid.for_surface_bins(grid.pair(line, lower), q, [&](int bin) {
                raise_atomically(strip.surface + bin, cells[q][line - lines.first]);
            });
    }
}

/// The lower channels that each lane's line has in the region.
struct lane_ranges {
    lanes first{}, last{};
    index_range of_any{std::numeric_limits<int>::max(), 0};
    index_range of_all{0, std::numeric_limits<int>::max()};

    HWY_INLINE void add(int lane, index_range own)
    {
        first[lane] = static_cast<float>(own.first);
        last[lane] = static_cast<float>(own.last);
        of_any = {std::min(of_any.first, own.first), std::max(of_any.last, own.last)};
        of_all = of_all.within(own);
    }

    /// Raises `best` to the cells of the lanes that have `lower`, and clears the cells.
    HWY_INLINE void merge(int lower, int reach, lanes* cells, lanes* best) const
    {
        const auto at = static_cast<float>(lower);
        lanes ceiling = first <= at ? lanes{} + INFINITY : lanes{};
        ceiling = last >= at ? ceiling : lanes{};
        for (int q = -reach; q <= reach; ++q) {
            const lanes cell = cells[q] < ceiling ? cells[q] : ceiling;
            best[q] = cell > best[q] ? cell : best[q];
            cells[q] = lanes{};
        }
    }
};

void correlate_lines(const cpu_strip& strip, int first_line)
{
    const fam_grid grid = strip.grid;
    const int last_line = std::min(first_line + width - 1, grid.region_lines.last);
    lane_ranges lowers;
    for (int line = first_line; line <= last_line; ++line)
        lowers.add(line - first_line, {grid.first_lower(line), grid.last_lower(line)});

    auto* powers = reinterpret_cast<lanes*>(strip.scratch) + 2 * strip.channels.places;
    const int kept = 2 * grid.reach() + 1;
    std::memset(powers, 0, 2 * sizeof(lanes) * kept);
    lanes* best = powers + grid.reach();
    lanes* cells = best + kept;

    const auto correlate = pairs_function(grid.frames);
    const bool cut = grid.frequencies.first > 0 || grid.frequencies.last < 2 * grid.channels;
    // Lanes that leave the plane do no harm, but those that leave the region must not count.
    const index_range direct = strip.surface != nullptr ? index_range{0, -1}
                               : cut                    ? lowers.of_all
                                                        : lowers.of_any;
    correlate(strip, first_line, direct, best);
    for (int lower = lowers.of_any.first; lower <= lowers.of_any.last; ++lower) {
        if (direct.holds(lower))
            continue;
        correlate(strip, first_line, {lower, lower}, cells);
        if (strip.surface != nullptr)
            pool_cells(strip, {first_line, last_line}, lower, cells);
        lowers.merge(lower, grid.reach(), cells, best);
    }
    for (int line = first_line; line <= last_line; ++line) {
        float* peaks = strip.peaks + grid.peak_index(line, 0);
        const float* lane = reinterpret_cast<const float*>(best) + (line - first_line);
        for (int q = -grid.reach(); q <= grid.reach(); ++q)
            peaks[q] = lane[q * width];
    }
}

} // namespace

void store_vectors(const fam_grid& grid, const cfloat* spectra, int place, const cpu_channels& to)
{
    const panel_view panels(to);
    const int count = grid.channels;
    const float sign = grid.conjugate ? 1.0F : -1.0F;
    const hn::CappedTag<float, width> tag;
    for (int first = 0; first < count; first += width) {
        panel_row* before = panels.of(first - width) + place;
        panel_row* own = panels.of(first) + place;
        for (int frame = 0; frame < lane_fft::leaf; ++frame)
            for (std::size_t lane = 0; lane < width; lane += hn::Lanes(tag)) {
                hn::Vec<decltype(tag)> real, imag;
                const cfloat* from = spectra + frame * count + first + lane;
                hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(from), real, imag);
                hn::Store(real, tag, before[frame].real + width + lane);
                hn::Store(imag, tag, before[frame].imag + width + lane);
                hn::Store(real, tag, own[frame].real + lane);
                hn::Store(imag, tag, own[frame].imag + lane);
            }
    }
    for (int channel = 0; channel < count; ++channel) {
        kernel_complex* column = to.by_channel + channel * panels.places + place;
        for (int frame = 0; frame < lane_fft::leaf; ++frame) {
            const cfloat value = spectra[frame * count + channel];
            column[frame] = {value.real(), sign * value.imag()};
        }
    }
}

void scale_vectors(const fam_grid& grid, const cpu_channels& channels)
{
    const panel_view panels(channels);
    for (int first = 0; first < grid.channels; first += width) {
        panel_row* before = panels.of(first - width);
        panel_row* own = panels.of(first);
        std::array<double, width> energy{};
        for (std::size_t place = 0; place < panels.places; ++place)
            for (int lane = 0; lane < width; ++lane)
                energy[lane] += power_of({own[place].real[lane], own[place].imag[lane]});
        std::array<float, width> gain{};
        for (int lane = 0; lane < width; ++lane) {
            gain[lane] = unit_energy_gain(static_cast<float>(energy[lane]));
            kernel_complex* column = channels.by_channel + (first + lane) * panels.places;
            for (std::size_t place = 0; place < panels.places; ++place)
                column[place] = {column[place].x * gain[lane], column[place].y * gain[lane]};
        }
        for (std::size_t place = 0; place < panels.places; ++place)
            for (int lane = 0; lane < width; ++lane) {
                before[place].real[width + lane] = own[place].real[lane] *= gain[lane];
                before[place].imag[width + lane] = own[place].imag[lane] *= gain[lane];
            }
    }
}

void correlate_vectors(const cpu_strip& strip)
{
    const int end = std::min(strip.first_line + most_cpu_lanes, strip.grid.region_lines.last + 1);
    for (int line = strip.first_line; line < end; line += width)
        correlate_lines(strip, line);
}

} // namespace gr::gpudsp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp {

HWY_EXPORT(store_vectors);
HWY_EXPORT(scale_vectors);
HWY_EXPORT(correlate_vectors);

void store_frames(const fam_grid& grid, const cfloat* spectra, int place, const cpu_channels& to)
{
    HWY_DYNAMIC_DISPATCH(store_vectors)(grid, spectra, place, to);
}

void bring_to_unit_energy(const fam_grid& grid, const cpu_channels& channels)
{
    HWY_DYNAMIC_DISPATCH(scale_vectors)(grid, channels);
}

void correlate_strip(const cpu_strip& strip) { HWY_DYNAMIC_DISPATCH(correlate_vectors)(strip); }

} // namespace gr::gpudsp
#endif
