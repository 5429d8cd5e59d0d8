// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/ofdm_kernels.h"
#include "core/cpu_fft.h"
#include "core/stored_sample.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

class cpu_ofdm final : public ofdm_kernels
{
public:
    cpu_ofdm(cpu_device& cpu, const ofdm_config& valid)
        : d_pool(cpu.pool()), d_layout(valid), d_format(valid.format),
          d_forward(fft_kind::forward, d_layout.size), d_inverse(fft_kind::inverse, d_layout.size),
          d_scratch(cpu.allocate<cfloat>(d_pool.size() * 2 * d_layout.size))
    {
    }

    void demodulate(const ports<const char>& samples, const ports<cfloat>& grid,
                    std::size_t symbols) override
    {
        const int half = d_layout.subcarriers / 2;
        for_each_symbol(symbols, [&](int antenna, std::size_t symbol, cfloat* time, cfloat* bins) {
            const std::size_t first = d_layout.samples_in(symbol + 1) - d_layout.size;
            decode(d_format, samples.of[antenna] + first * item_size(d_format), d_layout.size,
                   time);
            d_forward.run(time, bins);
            cfloat* out = grid.of[antenna] + symbol * d_layout.subcarriers;
            for (const int side : {0, half})
                copy_scaled(bins + d_layout.bin_of(side), half, out + side);
        });
    }

    void modulate(const ports<const cfloat>& grid, const ports<cfloat>& samples,
                  std::size_t symbols) override
    {
        const int half = d_layout.subcarriers / 2;
        for_each_symbol(symbols, [&](int antenna, std::size_t symbol, cfloat* time, cfloat* bins) {
            const cfloat* in = grid.of[antenna] + symbol * d_layout.subcarriers;
            std::fill_n(bins, d_layout.size, cfloat());
            for (const int side : {0, half})
                copy_scaled(in + side, half, bins + d_layout.bin_of(side));
            d_inverse.run(bins, time);
            const std::size_t begin = d_layout.samples_in(symbol);
            const std::size_t prefix = d_layout.samples_in(symbol + 1) - begin - d_layout.size;
            cfloat* body =
                std::copy_n(time + d_layout.size - prefix, prefix, samples.of[antenna] + begin);
            std::copy_n(time, d_layout.size, body);
        });
    }

private:
    template <class Work>
    void for_each_symbol(std::size_t symbols, const Work& work)
    {
        const auto task = [&](std::size_t index, std::size_t worker) {
            cfloat* own = d_scratch.data() + worker * 2 * d_layout.size;
            work(static_cast<int>(index / symbols), index % symbols, own, own + d_layout.size);
        };
        d_pool.for_each(symbols * d_layout.antennas, std::cref(task)); // A copy would allocate.
    }

    void copy_scaled(const cfloat* from, int count, cfloat* to) const
    {
        std::transform(from, from + count, to,
                       [scale = d_layout.scale](cfloat value) { return value * scale; });
    }

    thread_pool& d_pool;
    ofdm_layout d_layout;
    sample_format d_format;
    cpu_fft d_forward, d_inverse;
    buffer<cfloat> d_scratch;
};

} // namespace

std::unique_ptr<ofdm_kernels> ofdm_kernels::make(cpu_device& cpu, const ofdm_config& valid,
                                                 std::size_t)
{
    return std::make_unique<cpu_ofdm>(cpu, valid);
}

} // namespace gr::gpudsp
