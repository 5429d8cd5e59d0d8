// SPDX-License-Identifier: GPL-3.0-or-later
// Each lane of a vector follows one column in the first pass, and one row in the second. Between
// them the frame lies in tiles of 8 by 8 points, which the second pass transposes as it reads them.
#include "spectrum/long_fft.h"

#include "core/cpu_device.h"
#include "core/unit_root.h"
#include "spectrum/frame_loops.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectrum/long_fft.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "dsp/lane_fft_inl.h"

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

namespace {

namespace fft = lane_fft::HWY_NAMESPACE;
namespace hn = hwy::HWY_NAMESPACE;

constexpr int width = 8;
using lanes = float __attribute__((vector_size(width * sizeof(float)), may_alias));
using tag = hn::FixedTag<float, width>;
using vector = hn::Vec<tag>;

struct alignas(sizeof(lanes)) complex_lanes {
    lanes x, y;
};

/// The fewest rows or columns.
constexpr int shortest = 64;

/// Columns that are windowed together, so that memory is read in runs of several cache lines.
constexpr int panel_columns = shortest;

/// Vectors from one row of a panel to the next. The spare one spreads a column over a cache's sets.
constexpr int panel_pitch = panel_columns / width + 1;

HWY_INLINE complex_lanes load_points(const cfloat* from)
{
    vector x, y;
    hn::LoadInterleaved2(tag(), reinterpret_cast<const float*>(from), x, y);
    return {x.raw, y.raw};
}

HWY_INLINE void deliver(const complex_lanes& bins, cfloat* spectrum)
{
    hn::StoreInterleaved2(vector{bins.x}, vector{bins.y}, tag(),
                          reinterpret_cast<float*>(spectrum));
}

HWY_INLINE void deliver(const complex_lanes& bins, double* sums)
{
    const hn::Half<tag> half;
    const hn::Repartition<double, tag> wide;
    const vector power{bins.x * bins.x + bins.y * bins.y};
    double* upper = sums + width / 2;
    hn::Store(hn::Load(wide, sums) + hn::PromoteTo(wide, hn::LowerHalf(half, power)), wide, sums);
    hn::Store(hn::Load(wide, upper) + hn::PromoteTo(wide, hn::UpperHalf(half, power)), wide, upper);
}

HWY_INLINE complex_lanes reversed(const complex_lanes& points)
{
    return {hn::Reverse(tag(), vector{points.x}).raw, hn::Reverse(tag(), vector{points.y}).raw};
}

/// Four columns of a tile's real or imaginary parts, from `first` in its first row on.
HWY_INLINE void transpose(const float* first, vector* columns)
{
    const tag whole;
    const hn::Half<tag> half;
    const hn::Repartition<double, tag> pairs;
    constexpr int pitch = 2 * width;
    vector rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
        rows[i] = hn::Combine(whole, hn::Load(half, first + (i + 4) * pitch),
                              hn::Load(half, first + i * pitch));
    const auto a = hn::BitCast(pairs, hn::InterleaveLower(whole, rows[0], rows[1]));
    const auto b = hn::BitCast(pairs, hn::InterleaveLower(whole, rows[2], rows[3]));
    const auto c = hn::BitCast(pairs, hn::InterleaveUpper(whole, rows[0], rows[1]));
    const auto d = hn::BitCast(pairs, hn::InterleaveUpper(whole, rows[2], rows[3]));
    columns[0] = hn::BitCast(whole, hn::InterleaveLower(pairs, a, b));
    columns[1] = hn::BitCast(whole, hn::InterleaveUpper(pairs, a, b));
    columns[2] = hn::BitCast(whole, hn::InterleaveLower(pairs, c, d));
    columns[3] = hn::BitCast(whole, hn::InterleaveUpper(pairs, c, d));
}

/// A vector of a panel's columns.
struct from_panel {
    const cfloat* first;

    HWY_INLINE from_panel operator+(int place) const
    {
        return {first + place * panel_pitch * width};
    }
    HWY_INLINE complex_lanes operator[](int place) const
    {
        return load_points((*this + place).first);
    }
};

/// Where the transforms of a vector of columns go.
struct tile_column {
    complex_lanes* first;
    std::size_t band_pitch;
    const kernel_complex* twiddles; ///< One for each row.
};

template <int Rows>
struct to_tiles : tile_column {
    HWY_INLINE void operator()(unsigned k, int part, const complex_lanes& bins) const
    {
        constexpr int step = Rows / lane_fft::radix(Rows);
        first[(k / width + part * (step / width)) * band_pitch + k % width] =
            fft::times(bins, twiddles[k + part * step]);
    }
};

template <int Columns, class Bin>
struct to_bins {
    Bin* first;
    std::size_t rows;

    HWY_INLINE void operator()(int k, int part, const complex_lanes& bins) const
    {
        deliver(bins, first + (k + part * (Columns / lane_fft::radix(Columns))) * rows);
    }
};

template <int Rows>
void transform_columns(from_panel source, complex_lanes* work, const tile_column& out)
{
    fft::forward<Rows>(source, work, to_tiles<Rows>{out});
}

template <int Columns, class Bin>
void transform_rows(complex_lanes* work, Bin* first, std::size_t rows)
{
    fft::forward<Columns>(work, work, to_bins<Columns, Bin>{first, rows});
}

/// The transforms of every size, from the shortest on.
template <int... Doublings>
struct transforms_of {
    static constexpr std::array of_columns = {transform_columns<(shortest << Doublings)>...};

    template <class Bin>
    static constexpr std::array of_rows = {transform_rows<(shortest << Doublings), Bin>...};
};
using transforms = transforms_of<0, 1, 2, 3, 4, 5, 6>;

/// exp(-2 pi i a b / size) at [a][b]. Products in double are as exact as sines, and far quicker.
buffer<kernel_complex> unit_root_products(cpu_device& cpu, std::size_t count_a, std::size_t count_b,
                                          std::size_t size)
{
    auto roots = cpu.allocate<kernel_complex>(count_a * count_b);
    kernel_complex* out = roots.data();
    for (std::size_t a = 0; a < count_a; ++a) {
        const cdouble step =
            std::polar(1.0, -2 * pi * static_cast<double>(a) / static_cast<double>(size));
        cdouble root = 1;
        for (std::size_t b = 0; b < count_b; ++b, root *= step)
            *out++ = {static_cast<float>(root.real()), static_cast<float>(root.imag())};
    }
    return roots;
}

/// exp(-2 pi i (first + step lane) / size) in each lane.
void fill_with_roots(complex_lanes& roots, std::size_t first, std::size_t step, std::size_t size)
{
    for (int lane = 0; lane < width; ++lane) {
        const cfloat root = unit_root(first + step * lane, size);
        roots.x[lane] = root.real();
        roots.y[lane] = root.imag();
    }
}

class two_passes final : public long_fft
{
public:
    two_passes(cpu_device& cpu, const spectrum_layout& layout, std::size_t points)
        : d_layout(layout), d_rows(1 << std::ilogb(points) / 2),
          d_columns(static_cast<int>(points / d_rows)), d_row_places(lane_fft::places(d_rows)),
          d_column_places(lane_fft::places(d_columns)), d_places(lane_fft::footprint(d_columns)),
          d_coarse(unit_root_products(cpu, d_columns / width, d_rows, points / width)),
          d_fine(d_rows)
    {
        for (int row = 0; row < d_rows; row += width)
            for (int column = 0; column < width; ++column)
                fill_with_roots(d_fine[row + column], row * column, column, points);
        if (is_complex(layout.format))
            return;
        d_real_fine.resize(d_rows / width);
        for (int row = 0; row < d_rows; row += width)
            fill_with_roots(d_real_fine[row / width], row + 1, 1, 2 * points);
        for (int column = 0; column < d_columns / 2; ++column)
            d_real_coarse.push_back(unit_root<kernel_complex>(column, 2 * d_columns));
    }

    std::size_t scratch_size() const override
    {
        return 2 * width * (tiles_size() + d_places + lane_fft::footprint(d_rows) * panel_pitch);
    }

    std::size_t transform(const void* stored, float* scratch, cfloat* spectrum) const override
    {
        const std::size_t clipped = both_passes(stored, scratch, spectrum);
        if (!is_complex(d_layout.format))
            make_real(spectrum);
        return clipped;
    }

    std::size_t add_power(const void* stored, float* scratch, double* sums) const override
    {
        return both_passes(stored, scratch, sums);
    }

private:
    /// A band is the tiles of `width` rows.
    std::size_t band_pitch() const { return d_columns + 1; }
    std::size_t tiles_size() const { return d_rows / width * band_pitch(); }

    template <class Bin>
    std::size_t both_passes(const void* stored, float* scratch, Bin* bins) const
    {
        auto* tiles = reinterpret_cast<complex_lanes*>(scratch);
        complex_lanes* work = tiles + tiles_size();
        const std::size_t clipped = first_pass(stored, tiles, work, work + d_places);
        const auto transform = transforms::of_rows<Bin>.at(std::ilogb(d_columns / shortest));
        for (int row = 0; row < d_rows; row += width) {
            read_band(tiles + row / width * band_pitch(), &d_fine[row], work);
            transform(work, bins + row, d_rows);
        }
        return clipped;
    }

    std::size_t first_pass(const void* stored, complex_lanes* tiles, complex_lanes* work,
                           complex_lanes* panel) const
    {
        const auto transform = transforms::of_columns.at(std::ilogb(d_rows / shortest));
        const std::size_t samples = is_complex(d_layout.format) ? 1 : 2;
        std::size_t clipped = 0;
        for (int first = 0; first < d_columns; first += panel_columns) {
            clipped += frame_loops::window_runs(d_layout, stored,
                                                {first * samples, panel_columns * samples,
                                                 d_columns * samples, d_row_places,
                                                 2 * width * panel_pitch},
                                                reinterpret_cast<float*>(panel));
            for (int column = first; column < first + panel_columns; column += width)
                transform(
                    {reinterpret_cast<const cfloat*>(panel) + (column - first)}, work,
                    {tiles + column, band_pitch(), d_coarse.data() + column / width * d_rows});
        }
        return clipped;
    }

    HWY_NOINLINE void read_band(const complex_lanes* tiles, const complex_lanes* twiddles,
                                complex_lanes* work) const
    {
        const int* places = d_column_places.data();
        const int columns = d_columns;
        for (int column = 0; column < columns; column += width) {
#pragma GCC unroll 2
            for (int first = 0; first < width; first += 4) {
                const float* from = reinterpret_cast<const float*>(tiles + column) + first;
                vector x[4], y[4];
                transpose(from, x);
                transpose(from + width, y);
#pragma GCC unroll 4
                for (int i = 0; i < 4; ++i)
                    work[places[column + first + i]] =
                        fft::times(complex_lanes{x[i].raw, y[i].raw}, twiddles[first + i]);
            }
        }
    }

    /// Turns the transform of pairs of real samples into that of the samples. Bins k and
    /// points - k give the transforms of the even and the odd samples at k, and those give both.
    void make_real(cfloat* bins) const
    {
        cfloat* low = bins + 1;
        cfloat* high = bins + d_layout.fft_size / 2;
        *high = bins[0].real() - bins[0].imag();
        bins[0] = bins[0].real() + bins[0].imag();
        for (const kernel_complex coarse : d_real_coarse)
            for (const complex_lanes& fine : d_real_fine) {
                high -= width;
                const complex_lanes a = load_points(low), b = reversed(load_points(high));
                const complex_lanes even = {0.5F * (a.x + b.x), 0.5F * (a.y - b.y)};
                const complex_lanes odd =
                    fft::times(complex_lanes{0.5F * (a.y + b.y), 0.5F * (b.x - a.x)},
                               fft::times(fine, coarse));
                deliver({even.x + odd.x, even.y + odd.y}, low);
                deliver(reversed({even.x - odd.x, odd.y - even.y}), high);
                low += width;
            }
    }

    const spectrum_layout& d_layout;
    const int d_rows, d_columns; ///< There are no more rows than columns.
    const std::vector<int> d_row_places, d_column_places;
    const std::size_t d_places;

    // Each twiddle factor is a coarse one times a fine one, which keeps the tables small.
    buffer<kernel_complex> d_coarse;           ///< [column / width][row]
    std::vector<complex_lanes> d_fine;         ///< [row / width][column % width]
    std::vector<kernel_complex> d_real_coarse; ///< [(bin - 1) / rows]
    std::vector<complex_lanes> d_real_fine;    ///< [(bin - 1) % rows / width]
};

} // namespace

std::unique_ptr<long_fft> make_long_fft(cpu_device& cpu, const spectrum_layout& layout)
{
    const std::size_t points = layout.fft_size / (is_complex(layout.format) ? 1 : 2);
    // The shortest size gains nothing with several inputs. A filter bank reads several
    // frames for each, which is faster in order than by columns.
    const std::size_t fewest = std::min<std::size_t>(layout.inputs, 2) * shortest * shortest;
    if (!is_power_of_two(layout.fft_size) || points < fewest ||
        points > std::size_t{lane_fft::longest} * lane_fft::longest ||
        layout.taps_per_channel() > 1)
        return nullptr;
    return std::make_unique<two_passes>(cpu, layout, points);
}

#else

/// The tiles need vectors of eight floats.
std::unique_ptr<long_fft> make_long_fft(cpu_device&, const spectrum_layout&) { return nullptr; }

#endif

} // namespace gr::gpudsp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp {

HWY_EXPORT(make_long_fft);

std::unique_ptr<long_fft> long_fft::make(cpu_device& cpu, const spectrum_layout& layout)
{
    return HWY_DYNAMIC_DISPATCH(make_long_fft)(cpu, layout);
}

} // namespace gr::gpudsp
#endif
