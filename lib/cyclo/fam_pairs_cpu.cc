// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage on a CPU. Each lane of a vector follows one line, so the lanes share the lower
// channel, read neighbouring upper ones, and never exchange anything.
#include "cyclo/fam_pairs_cpu.h"

#include "cyclo/cpu_stages.h"
#include "cyclo/product_fft.h"
#include "dsp/complex.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#ifndef HWY_TARGET_INCLUDE
namespace gr::gpudsp {

/// The leaves of product_fft for a vector of pairs. Like the butterflies it stands outside the
/// code for any one instruction set, which lets it inline into all of them.
template <class Complex>
struct cpu_products {
    const float* upper;
    const cfloat* lower;
    std::ptrdiff_t pitch;
    int half;

    GPUDSP_INLINE void load(int frame, Complex& a, kernel_complex& b) const
    {
        std::memcpy(&a.x, upper + 2 * frame * pitch, sizeof a.x);
        std::memcpy(&a.y, upper + (2 * frame + 1) * pitch, sizeof a.y);
        b = {lower[frame].real(), lower[frame].imag()};
    }

    GPUDSP_INLINE void operator()(int frame, Complex* out) const
    {
        Complex a0, a1;
        kernel_complex b0, b1;
        load(frame, a0, b0);
        load(frame + half, a1, b1);
        product_fft::first_butterfly(a0, b0, a1, b1, out);
    }
};

} // namespace gr::gpudsp

#define HWY_TARGET_INCLUDE "cyclo/fam_pairs_cpu.cc"
#endif
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::HWY_NAMESPACE {
namespace {

// Highway picks the instruction set. The vectors are the compiler's own, because the butterflies
// that the GPU shares are written with plain operators.
constexpr int width = HWY_HAVE_SCALABLE ? 4 : std::clamp<int>(HWY_LANES(float), 4, most_cpu_lanes);
using lanes = float __attribute__((vector_size(width * sizeof(float)), may_alias));

struct complex_lanes {
    lanes x, y;
};

using products = cpu_products<complex_lanes>;

/// Raises `best`, which is indexed by q, to the kept bins residue + radix * k of `bins`.
template <int N>
HWY_INLINE void keep_largest(const complex_lanes* bins, int residue, int radix, lanes* best)
{
#pragma GCC unroll 64
    for (int k = -N / 4; k <= N / 4; ++k) {
        const complex_lanes& bin = bins[(k + N) % N];
        const lanes power = bin.x * bin.x + bin.y * bin.y;
        lanes& kept = best[residue + radix * k];
        kept = power > kept ? power : kept;
    }
}

template <int N>
void short_pairs(const products& pairs, const cfloat*, complex_lanes*, lanes* best)
{
    complex_lanes bins[N];
    product_fft::forward<N>(pairs, 0, 1, bins);
    keep_largest<N>(bins, 0, 1, best);
}

template <int N>
HWY_NOINLINE void first_pass(products pairs, const cfloat* roots, int columns,
                             complex_lanes* between)
{
    for (int column = 0; column < columns; ++column) {
        complex_lanes bins[N];
        product_fft::forward<N>(pairs, column, columns, bins);
#pragma GCC unroll 64
        for (int k = 0; k < N; ++k) {
            const cfloat root = roots[k * column];
            between[k * columns + column] = {bins[k].x * root.real() - bins[k].y * root.imag(),
                                             bins[k].x * root.imag() + bins[k].y * root.real()};
        }
    }
}

template <int N>
HWY_NOINLINE void second_pass(const complex_lanes* between, int rows, lanes* best)
{
    for (int row = 0; row < rows; ++row) {
        complex_lanes bins[N];
        register_fft::forward<N>(between + row * N, bins);
        keep_largest<N>(bins, row, rows, best);
    }
}

template <int Rows, int Columns>
void long_pairs(const products& pairs, const cfloat* roots, complex_lanes* between, lanes* best)
{
    first_pass<Rows>(pairs, roots, Columns, between);
    second_pass<Columns>(between, Rows, best);
}

auto pairs_function(int frames)
{
    constexpr std::array from_16_frames = {
        short_pairs<16>,    short_pairs<32>,    long_pairs<4, 16>,
        long_pairs<8, 16>,  long_pairs<16, 16>, long_pairs<16, 32>,
        long_pairs<32, 32>, long_pairs<32, 64>, long_pairs<64, 64>};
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
    const fam_grid& grid = strip.grid;
    const int last_line = std::min(first_line + width - 1, grid.region_lines.last);
    lane_ranges lowers;
    for (int line = first_line; line <= last_line; ++line)
        lowers.add(line - first_line, {grid.first_lower(line), grid.last_lower(line)});

    // Bins just past the reach are written too, and ignored.
    auto* between = reinterpret_cast<complex_lanes*>(strip.scratch);
    auto* powers = reinterpret_cast<lanes*>(between + grid.frames);
    std::memset(powers, 0, 2 * grid.frames * sizeof(lanes));
    lanes* best = powers + grid.reach();
    lanes* cells = best + grid.frames;

    const auto correlate = pairs_function(grid.frames);
    const bool cut = grid.frequencies.first > 0 || grid.frequencies.last < 2 * grid.channels;
    for (int lower = lowers.of_any.first; lower <= lowers.of_any.last; ++lower) {
        // Lanes that leave the plane do no harm, but those that leave the region must not count.
        const bool direct = strip.surface == nullptr && (!cut || lowers.of_all.holds(lower));
        correlate({strip.channels.by_frame + grid.pair(first_line, lower).upper,
                   strip.channels.by_channel + lower * grid.frames, cpu_channels::pitch(grid),
                   grid.frames / 2},
                  strip.roots, between, direct ? best : cells);
        if (strip.surface != nullptr)
            pool_cells(strip, {first_line, last_line}, lower, cells);
        if (!direct)
            lowers.merge(lower, grid.reach(), cells, best);
    }
    for (int line = first_line; line <= last_line; ++line)
        for (int q = -grid.reach(); q <= grid.reach(); ++q)
            strip.peaks[grid.peak_index(line, q)] = best[q][line - first_line];
}

} // namespace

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

HWY_EXPORT(correlate_vectors);

void correlate_strip(const cpu_strip& strip) { HWY_DYNAMIC_DISPATCH(correlate_vectors)(strip); }

} // namespace gr::gpudsp
#endif
