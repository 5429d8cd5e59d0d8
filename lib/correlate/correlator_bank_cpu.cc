// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/correlator_bank.h"

#include "core/cpu_fft.h"
#include "core/grow.h"
#include "correlate/simd.h"
#include "dsp/simd.h"

#include <algorithm>
#include <array>

namespace gr::gpudsp {

namespace {

class cpu_bank final : public correlator_bank
{
public:
    cpu_bank(cpu_device& cpu, const bank_shape& shape)
        : d_cpu(cpu), d_pool(cpu.pool()), d_shape(shape), d_fft(fft_kind::forward, shape.size),
          d_templates(cpu.allocate<cfloat>(shape.templates * shape.size)),
          d_spectra(cpu.allocate<cfloat>(shape.windows * shape.size)),
          d_scratch(cpu.allocate<cfloat>(d_pool.size() * 2 * shape.size)),
          d_sums(cpu.allocate<float>(d_pool.size() * shape.cells * cell_peak::lags))
    {
    }

    void set_template(std::size_t index, const std::vector<cfloat>& points) override
    {
        std::copy(points.begin(), points.end(), d_scratch.data());
        d_fft.run(d_scratch.data(), d_templates.data() + index * d_shape.size);
    }

    void reserve(std::size_t templates) override
    {
        grow(d_cpu, d_templates, templates * d_shape.size);
    }

    void correlate(const cfloat* windows, std::size_t count, const template_choice& chosen,
                   std::uint32_t* peaks) override
    {
        const std::size_t size = d_shape.size;
        transform(windows, count);
        d_pool.for_each(count * chosen.count, [&](std::size_t index, std::size_t worker) {
            cfloat* product = d_scratch.data() + worker * 2 * size;
            cfloat* lags = product + size;
            const std::size_t window = index / chosen.count;
            simd::multiply_conjugate(
                d_spectra.data() + window * size,
                d_templates.data() + chosen.of(window, index % chosen.count) * size, product, size);
            d_fft.run(product, lags);
            std::uint32_t* real = peaks + 2 * index * d_shape.cells;
            correlate_simd::find_cell_peaks(lags, d_shape.cells, real, real + d_shape.cells);
        });
    }

    void score(const score_task& task) override
    {
        transform(task.windows, task.dwells * task.dwell_windows);
        d_pool.for_each(task.dwells * task.trials(), [&](std::size_t index, std::size_t worker) {
            const std::size_t dwell = index / task.trials();
            const std::size_t trial = index % task.trials();
            const float* sums = accumulate(task, dwell, trial, worker);
            if (task.scores == nullptr)
                return raise_peaks(task, dwell, trial, sums);
            for (std::size_t lag = 0; lag < task.lags; ++lag)
                task.score_of(dwell, lag, trial) = std::sqrt(sums[lag]);
        });
    }

private:
    void transform(const cfloat* windows, std::size_t count)
    {
        d_pool.for_each(count, [&](std::size_t window, std::size_t) {
            d_fft.run(windows + window * d_shape.size, d_spectra.data() + window * d_shape.size);
        });
    }

    const float* accumulate(const score_task& task, std::size_t dwell, std::size_t trial,
                            std::size_t worker)
    {
        const std::size_t size = d_shape.size;
        const std::size_t count = d_shape.cells * cell_peak::lags;
        cfloat* product = d_scratch.data() + worker * 2 * size;
        cfloat* lags = product + size;
        float* sums = d_sums.data() + worker * count;
        std::fill_n(sums, count, 0.0F);
        for (std::size_t i = 0; i < task.dwell_windows; ++i) {
            const std::size_t window = dwell * task.dwell_windows + i;
            correlate_simd::multiply_rotated(
                d_spectra.data() + window * size, task.step_of(trial).shift,
                d_templates.data() + task.spectrum_of(trial) * size, product, size);
            d_fft.run(product, lags);
            correlate_simd::add_weighted_power(lags, task.weights_of(window, trial, d_shape.cells),
                                               sums, count);
        }
        return sums;
    }

    void raise_peaks(const score_task& task, std::size_t dwell, std::size_t trial,
                     const float* sums)
    {
        std::array<std::uint32_t, bank_shape::largest_size / cell_peak::lags> words;
        correlate_simd::find_cell_peaks(sums, d_shape.cells, words.data());
        std::uint64_t* peaks = task.peaks_of(dwell, trial, d_shape.cells);
        const std::lock_guard lock(d_peaks_mutex);
        for (std::size_t cell = 0; cell < d_shape.cells; ++cell)
            peaks[cell] = std::max(peaks[cell], task.key(words[cell], trial));
    }

    cpu_device& d_cpu;
    thread_pool& d_pool;
    bank_shape d_shape;
    cpu_fft d_fft;
    buffer<cfloat> d_templates, d_spectra, d_scratch;
    buffer<float> d_sums;
    std::mutex d_peaks_mutex;
};

} // namespace

std::unique_ptr<correlator_bank> correlator_bank::make(cpu_device& cpu, const bank_shape& shape)
{
    return std::make_unique<cpu_bank>(cpu, shape);
}

} // namespace gr::gpudsp
