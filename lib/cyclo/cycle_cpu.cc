// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/cycle_passes.h"

#include "dsp/passes.h"
#include "dsp/simd.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

using cycle_passes::arrays;
using cycle_passes::pieces;

constexpr int shifts = cycle_grid::segment;
constexpr std::size_t most_in_step = 32;

/// One segment of one window, for a group of fine bands and the wider ones that they make.
class segment_task
{
public:
    segment_task(const arrays& at, int window, int segment)
        : d_at(at), d_window(window), d_segment(segment)
    {
    }

    void run(const cpu_fft& forward, int first_band) const
    {
        cells widest{};
        for (int first = first_band; first < first_band + pieces::group; first += 4) {
            cells wider{};
            for (int band = first; band < first + 4; ++band)
                if (d_at.needs(band, d_segment)) {
                    const cells fine = correlated(forward, band);
                    write(band, fine);
                    add(fine, wider);
                }
            write(pieces::wider(d_at.grid, first), wider);
            add(wider, widest);
        }
        write(pieces::widest(d_at.grid, first_band), widest);
    }

private:
    using cells = std::array<kernel_complex, shifts>;

    static void add(const cells& part, cells& whole)
    {
        for (int i = 0; i < shifts; ++i)
            whole[i] = plus(whole[i], part[i]);
    }

    cells correlated(const cpu_fft& forward, int band) const
    {
        using rows = kernel_complex[pieces::in_segment][pieces::points];
        alignas(64) rows products;
        alignas(64) rows lags;
        for (int i = 0; i < pieces::in_segment; ++i)
            simd::multiply_conjugate(
                reinterpret_cast<const cfloat*>(pieces::own(d_at, d_window, band)),
                reinterpret_cast<const cfloat*>(
                    pieces::partner(d_at, d_window, band, d_segment * pieces::in_segment + i)),
                reinterpret_cast<cfloat*>(products[i]), pieces::points);
        forward.run(reinterpret_cast<const cfloat*>(products), reinterpret_cast<cfloat*>(lags));
        cells sums;
        for (int i = 0; i < pieces::in_segment; ++i)
            std::copy_n(lags[i], pieces::width, &sums[i * pieces::width]);
        return sums;
    }

    void write(int index, const cells& sums) const
    {
        const arrays at = d_at; // A copy cannot alias the arrays, so the loops vectorise.
        if (index >= at.grid.all_bands || !at.needs(index, d_segment))
            return;
        const cycle_band band = at.bands[index];
        const int first = d_segment * shifts;
        float* values =
            at.statistic + (d_window * at.grid.all_bands + index) * at.grid.size + first;
        for (int i = 0; i < shifts; ++i)
            values[i] = at.statistic_of(band, first + i, sums[i]);
        // No test reads a shift that is not clear.
        const int clear = at.grid.clear_in(d_segment);
        std::fill_n(d_segment == 0 ? values : values + clear, shifts - clear, 0.0F);
        std::array<float, 16> lanes{};
        for (int i = 0; i < shifts; i += lanes.size())
            for (std::size_t lane = 0; lane < lanes.size(); ++lane)
                lanes[lane] += values[i + lane];
        at.scale_at(d_window, index, d_segment) =
            at.scale_for(d_window, std::accumulate(lanes.begin(), lanes.end(), 0.0F) /
                                       static_cast<float>(clear));
    }

    const arrays& d_at;
    int d_window, d_segment;
};

/// Cuts and transforms both pieces of a band.
void transform_pieces(const arrays& at, const cpu_fft& inverse, int window, int band)
{
    alignas(64) kernel_complex cut[2][pieces::points];
    for (int point = 0; point < pieces::points; ++point) {
        cut[0][point] = pieces::cut(at, window, band, false, point);
        cut[1][point] = pieces::cut(at, window, band, true, point);
    }
    inverse.run(reinterpret_cast<const cfloat*>(cut),
                reinterpret_cast<cfloat*>(pieces::own(at, window, band)));
}

struct on_cpu {
    static constexpr int summed = 1;
    cpu_device& cpu;
    cpu_fft piece_fft{fft_kind::inverse, pieces::points, 2};
    cpu_fft segment_fft{fft_kind::forward, pieces::points, pieces::in_segment};

    void correlate_pieces(const arrays& at, int windows) const
    {
        cpu.pool().for_each(windows * at.grid.fine_bands, [&](int index, std::size_t) {
            transform_pieces(at, piece_fft, index / at.grid.fine_bands, index % at.grid.fine_bands);
        });
        const int groups = at.grid.fine_bands / pieces::group;
        cpu.pool().for_each(windows * at.segments() * groups, [&](int index, std::size_t) {
            segment_task(at, index / groups / at.segments(), index / groups % at.segments())
                .run(segment_fft, index % groups * pieces::group);
        });
    }

    void add_windows(const arrays& at, int windows) const
    {
        const int segments = at.grid.all_bands * at.segments();
        cpu.pool().for_each(at.grid.all_bands, [&](int band, std::size_t) {
            for (int own = band * at.segments(); own < (band + 1) * at.segments(); ++own)
                for (int window = 0; window < windows && at.needed[own] != 0; ++window) {
                    const float* values = at.statistic + (window * segments + own) * shifts;
                    const float scale = at.scale[window * segments + own];
                    double* sums = at.sums + own * shifts;
                    for (int i = 0; i < shifts; ++i)
                        sums[i] += arrays::term(values[i], scale);
                }
        });
    }

    template <class Pass>
    void each(int rows, int columns, const Pass& pass)
    {
        run_pass(cpu.pool(), pass, rows, columns);
    }

    class fft
    {
    public:
        fft(cpu_device& cpu, fft_kind kind, std::size_t size, std::size_t)
            : d_pool(cpu.pool()), d_plan(kind, size), d_size(size)
        {
        }

        void run(kernel_complex* in, kernel_complex* out, std::size_t rows) const
        {
            d_pool.for_each(rows, [&](std::size_t row, std::size_t) {
                d_plan.run(reinterpret_cast<const cfloat*>(in + row * d_size),
                           reinterpret_cast<cfloat*>(out + row * d_size));
            });
        }

    private:
        thread_pool& d_pool;
        cpu_fft d_plan;
        std::size_t d_size;
    };
};

} // namespace

std::unique_ptr<cycle_kernels> cycle_kernels::make(cpu_device& cpu, const cycle_layout& layout)
{
    // A short window alone is too little work to share among threads.
    const std::size_t windows =
        pieces::suit(layout.grid) ? std::min(4 * cpu.pool().size() - 3, most_in_step) : 1;
    return std::make_unique<cycle_passes::kernels<on_cpu>>(cpu, layout, windows);
}

} // namespace gr::gpudsp
