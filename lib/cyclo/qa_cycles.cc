// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/qa_support.h"
#include "cyclo/cycle_kernels.h"
#include "cyclo/excerpt.h"

namespace gr::gpudsp::qa {
namespace {

/// Each window's spectrum, reduced to its phases.
std::vector<cdouble> phases_of(const cdouble* x, const cycle_layout& layout)
{
    std::vector<cdouble> bins(x, x + layout.grid.size);
    std::transform(bins.begin(), bins.end(), layout.taper.begin(), bins.begin(),
                   [](cdouble value, double tap) { return value * tap; });
    bins = dft(bins);
    double energy = 0;
    for (const cdouble bin : bins)
        energy += std::norm(bin);
    for (int k = 0; k < layout.grid.size; ++k)
        bins[k] = k >= layout.grid.lowest_bin && std::norm(bins[k]) > 3e-11 * energy
                      ? bins[k] / std::abs(bins[k])
                      : 0;
    return bins;
}

/// A band's statistic at the shifts of the segment from `first` on, by its definition.
std::vector<double> segment_of(const std::vector<cdouble>& phases, const cycle_grid& grid,
                               const cycle_band& band, int first)
{
    std::vector<double> values;
    double mean = 0;
    int clear = 0;
    for (int shift = first; shift < first + cycle_grid::segment; ++shift) {
        cdouble sum = 0;
        double twice = 0;
        for (int k = band.first; k < band.first + band.width; ++k) {
            const int other = (grid.conjugate ? shift - k : shift + k) & (grid.size - 1);
            sum += (grid.conjugate ? phases[k] : std::conj(phases[k])) * phases[other];
            twice += grid.conjugate && other >= band.first && other < band.first + band.width;
        }
        values.push_back(std::norm(sum * static_cast<double>(grid.size)) * band.inverse_variance /
                         (1 + twice / band.width));
        mean += grid.clear(shift) ? values.back() : 0;
        clear += grid.clear(shift) ? 1 : 0;
    }
    for (double& value : values)
        value /= 1 + 1.5 * std::max(mean / clear - 1.25, 0.0);
    return values;
}

/// The highest tested cell of each shift in a segment, over a single window.
std::vector<double> highest_cells(const std::vector<cdouble>& phases, const cycle_layout& layout,
                                  int first)
{
    const cycle_grid& grid = layout.grid;
    std::vector<double> highest(cycle_grid::segment);
    for (const cycle_band& band : layout.bands) {
        const std::vector<double> values = segment_of(phases, grid, band, first);
        double mean = 0;
        int clear = 0;
        for (int i = 0; i < cycle_grid::segment; ++i)
            if (grid.clear(first + i)) {
                mean += values[i];
                ++clear;
            }
        for (int i = 0; i < cycle_grid::segment; ++i)
            if (grid.tested(band, first + i))
                highest[i] = std::max(highest[i], values[i] / std::max(mean / clear - 0.2, 1.0));
    }
    return highest;
}

GPUDSP_ON_EACH_BACKEND(cycles);

TEST_P(cycles, cells_match_their_definition)
{
    const auto on = device::open(options(2), "test");
    for (const auto& [size, conjugate] : {std::pair{1024, false},
                                          {1024, true},
                                          {2048, false},
                                          {2048, true},
                                          {4096, false},
                                          {8192, true}}) {
        const auto format = size == 1024 && conjugate ? sample_format::rf32 : sample_format::cf32;
        const cycle_layout layout = make_cycle_layout({size, 1, conjugate, 1e-3, format});
        std::vector<cdouble> x = noise(size, size);
        // A burst brings in the segments' scales.
        std::for_each(&x[size / 2], &x[size * 5 / 8], [](cdouble& value) { value *= 3; });
        const stored_signal stored = store(x, format);
        const auto kernels = make_for_backend<cycle_kernels>(*on, layout);
        const buffer<char> input = on->upload(stored.bytes);
        const auto verdicts = on->allocate<shift_verdict>(layout.grid.shifts());
        kernels->add(input.data(), 1);
        kernels->judge(1, 1, verdicts.data());
        std::vector<shift_verdict> got(verdicts.size());
        on->copy(got.data(), verdicts.data(), verdicts.bytes(), stream_id::compute);
        on->synchronize();

        const std::vector<cdouble> phases = phases_of(stored.values.data(), layout);
        const int last = layout.grid.shifts() - cycle_grid::segment;
        const int step = size <= 2048 ? cycle_grid::segment : last / 2 & -cycle_grid::segment;
        for (int first = last; first >= 0; first -= step) {
            const std::vector<double> wanted = highest_cells(phases, layout, first);
            for (int i = 0; i < cycle_grid::segment; ++i)
                ASSERT_NEAR(got[first + i].ratio, wanted[i], 1e-4 * (1 + wanted[i]))
                    << size << ' ' << conjugate << ' ' << first + i;
        }
    }
}

TEST_P(cycles, reports_do_not_depend_on_cuts_or_threads)
{
    std::vector<cdouble> x = noise(20 * 1024, 5);
    for (std::size_t n = 0; n < x.size(); ++n)
        x[n] *= 1 + 0.5 * std::cos(2 * pi * 0.0937 * static_cast<double>(n));
    x[5000] = NAN;
    const stored_signal stored = store(x, sample_format::cf32);
    const auto found = [&](int threads, unsigned cut) {
        std::vector<double> fields;
        const auto note = [&](const cycle_report& report) {
            for (const cycle& each : report.cycles)
                fields.insert(fields.end(), {each.alpha, each.strength, each.margin});
        };
        run(*make_cycle_engine({2048, 100, false, 1e-3, sample_format::cf32, true},
                               options(threads)),
            stored.view(), note, cut);
        return fields;
    };
    const std::vector<double> whole = found(1, 0);
    EXPECT_NEAR(whole.at(0), 0.0937, 0.1 / 2048);
    EXPECT_EQ(found(3, 7), whole);
}

TEST_P(cycles, the_excerpt_is_the_stretch_with_most_energy)
{
    constexpr std::size_t longest = excerpt::longest;
    const auto on = device::open(options(2), "test");
    excerpt keeper(*on, sample_format::ri8);
    const auto kept = on->allocate<kernel_complex>(longest);
    std::vector<std::int8_t> x(2 * longest + 999);
    for (const auto& [count, loud, first] :
         {std::array<std::size_t, 3>{x.size(), longest + 5, longest},
          {longest + 999, longest + 5, 999},
          {999, 7, 0}}) {
        x[loud] = 64;
        const buffer<std::int8_t> input = on->upload(x);
        x[loud] = 0;
        keeper.clear();
        keeper.add(input.data(), 333);
        keeper.add(input.data() + 333, count - 333);
        std::vector<cfloat> got(keeper.finish(kept.data()));
        on->copy(got.data(), kept.data(), got.size() * sizeof(cfloat), stream_id::compute);
        on->synchronize();
        ASSERT_EQ(got.size(), std::min(count, longest));
        EXPECT_EQ(got[loud - first], cfloat(0.5));
        EXPECT_EQ(energy_of(got.data(), got.size()), 0.25);
    }
}

} // namespace
} // namespace gr::gpudsp::qa
