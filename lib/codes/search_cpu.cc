// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/peak_refiner.h"
#include "correlate/simd.h"

#include <algorithm>
#include <mutex>

namespace gr::gpudsp {

namespace {

struct one_thread {
    /// Terms are added pairwise in short runs, which the compiler vectorises and which rounds well.
    template <class Term>
    static auto sum(int count, Term term)
    {
        using result = decltype(term(0));
        using value = std::decay_t<decltype(result::of[0])>;
        constexpr int sums = std::extent_v<decltype(result::of)>;
        constexpr int run = 256;
        double totals[sums] = {};
        for (int first = 0; first < count; first += run) {
            const int size = std::min(run, count - first);
            value each[sums][run];
            for (int i = 0; i < size; ++i) {
                const result one = term(first + i);
                for (int k = 0; k < sums; ++k)
                    each[k][i] = one.of[k];
            }
            for (int k = 0; k < sums; ++k) {
                std::fill(each[k] + size, each[k] + run, value{0});
                totals[k] += fold<run / 2>(each[k]);
            }
        }
        result total;
        std::copy_n(totals, sums, total.of);
        return total;
    }

    template <int Half, class T>
    static T fold(T* values)
    {
        for (int i = 0; i < Half; ++i)
            values[i] += values[i + Half];
        if constexpr (Half > 1)
            return fold<Half / 2>(values);
        else
            return values[0];
    }
};

class cpu_search final : public search_kernels
{
public:
    explicit cpu_search(cpu_device& cpu) : d_pool(cpu.pool()) {}

    void copy_finite(const float* from, std::size_t count, float* to) override
    {
        std::transform(from, from + count, to,
                       [](float value) { return std::isfinite(value) ? value : 0.0F; });
    }

    void decimate(const search_view& view) override
    {
        const search_geometry& geometry = view.geometry;
        constexpr std::size_t piece = bank_shape::smallest_size;
        const std::size_t size = geometry.bank.size;
        d_pool.for_each(view.windows * size / piece, [&](std::size_t index, std::size_t) {
            const std::size_t first = index * piece;
            const float* d = view.d + geometry.window_begin(static_cast<int>(first / size)) +
                             first % size * geometry.decimation + view.first_tap;
            correlate_simd::decimate(d, view.taps, view.tap_count, geometry.decimation,
                                     view.coarse + first, piece);
        });
        d_pool.for_each(view.windows,
                        [&](std::size_t window, std::size_t) { add_up_moments(view, window); });
    }

    void find_peaks(const search_view& view) override
    {
        d_pool.for_each(view.windows * view.segment_count, [&](std::size_t index, std::size_t) {
            const auto window = static_cast<int>(index / view.segment_count);
            const segment own =
                view.segment_of(window, static_cast<int>(index % view.segment_count));
            for (int round = 0, taken = no_lag; round < segment::candidates; ++round) {
                const rated_lag best = best_lag(view, window, own, taken);
                if (best.rating < 1)
                    return;
                taken = best.lag;
                peak_refiner<one_thread> refiner(view, {own.code, best.lag});
                if (!refiner.refine())
                    continue;
                const std::lock_guard appending(d_mutex);
                view.peaks[view.counts->peaks++] = refiner.peak();
            }
        });
    }

private:
    static void add_up_moments(const search_view& view, std::size_t window)
    {
        const std::size_t cells = view.geometry.window_cells();
        moments<double> before{};
        for (std::size_t cell = window * cells; cell < (window + 1) * cells; ++cell) {
            view.before_cell[cell] = before;
            moments<float> within{};
            for (std::size_t i = cell * cell_peak::lags; i < (cell + 1) * cell_peak::lags; ++i) {
                view.within_cell[i] = within;
                const float value = view.coarse[i].real();
                within = {within.sum + value, within.squares + value * value};
            }
            before = {before.sum + within.sum, before.squares + within.squares};
        }
    }

    static rated_lag best_lag(const search_view& view, int window, const segment& own, int taken)
    {
        rated_lag best{};
        for (int cell = own.first_cell; cell < own.first_cell + own.cells; ++cell)
            if (const rated_lag rated = rate_cell(view, window, own, cell);
                is_next_best(view, rated, best, taken))
                best = rated;
        return best;
    }

    thread_pool& d_pool;
    std::mutex d_mutex;
};

} // namespace

std::unique_ptr<search_kernels> search_kernels::make(cpu_device& cpu)
{
    return std::make_unique<cpu_search>(cpu);
}

} // namespace gr::gpudsp
