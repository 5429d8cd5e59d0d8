// SPDX-License-Identifier: GPL-3.0-or-later
// The spectrum of an array, without GNU Radio.
#include <gnuradio/gpudsp/engine/spectrum.h>

#include <algorithm>
#include <complex>
#include <cstdio>

int main()
{
    gr::gpudsp::spectrum_config config;
    config.fft_size = 1024;
    config.averages = 8;
    config.sample_rate = 1e6;
    const auto engine = gr::gpudsp::spectrum_engine::make(config);

    std::vector<std::complex<float>> tone(config.fft_size * config.averages);
    for (std::size_t n = 0; n < tone.size(); ++n)
        tone[n] = std::polar(0.1, 2 * M_PI * static_cast<double>(n) / 8);

    const auto print = [&](const gr::gpudsp::row_batch& batch) {
        const auto [first, step] = engine->axis();
        for (std::size_t row = 0; row < batch.rows; ++row) {
            const float* bins = batch.planes[0] + row * config.bins();
            const float* peak = std::max_element(bins, bins + config.bins());
            std::printf("%.1f dB at %.0f Hz\n", *peak,
                        first + step * static_cast<double>(peak - bins));
        }
    };
    feed(*engine, {{tone.data()}, tone.size()}, print);
    finish(*engine, print);
}
