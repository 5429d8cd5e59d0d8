// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/correlator_bank.h"

#include "core/cpu_fft.h"
#include "core/grow.h"
#include "correlate/simd.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

class cpu_bank final : public correlator_bank
{
public:
    cpu_bank(cpu_device& cpu, const bank_shape& shape)
        : d_cpu(cpu), d_pool(cpu.pool()), d_shape(shape), d_fft(fft_kind::forward, shape.size),
          d_templates(cpu.allocate<cfloat>(shape.templates * shape.size)),
          d_spectra(cpu.allocate<cfloat>(shape.windows * shape.size)),
          d_scratch(cpu.allocate<cfloat>(d_pool.size() * 2 * shape.size))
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
        d_pool.for_each(count, [&](std::size_t window, std::size_t) {
            d_fft.run(windows + window * size, d_spectra.data() + window * size);
        });
        d_pool.for_each(count * chosen.count, [&](std::size_t index, std::size_t worker) {
            cfloat* product = d_scratch.data() + worker * 2 * size;
            cfloat* lags = product + size;
            const std::size_t window = index / chosen.count;
            correlate_simd::multiply_conjugate(
                d_spectra.data() + window * size,
                d_templates.data() + chosen.of(window, index % chosen.count) * size, product, size);
            d_fft.run(product, lags);
            std::uint32_t* real = peaks + 2 * index * d_shape.cells;
            correlate_simd::find_cell_peaks(lags, d_shape.cells, real, real + d_shape.cells);
        });
    }

private:
    cpu_device& d_cpu;
    thread_pool& d_pool;
    bank_shape d_shape;
    cpu_fft d_fft;
    buffer<cfloat> d_templates, d_spectra, d_scratch;
};

} // namespace

std::unique_ptr<correlator_bank> correlator_bank::make(cpu_device& cpu, const bank_shape& shape)
{
    return std::make_unique<cpu_bank>(cpu, shape);
}

} // namespace gr::gpudsp
