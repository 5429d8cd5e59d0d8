// SPDX-License-Identifier: GPL-3.0-or-later
// The spectrum of a stream, in a flowgraph.
#include <gnuradio/gpudsp/spectrum_averager.h>

#include <gnuradio/blocks/vector_sink.h>
#include <gnuradio/blocks/vector_source.h>
#include <gnuradio/top_block.h>

#include <algorithm>
#include <cstdio>

int main()
{
    gr::gpudsp::spectrum_config config;
    config.fft_size = 1024;
    config.averages = 8;
    const auto averager = gr::gpudsp::spectrum_averager::make(config);

    std::vector<gr_complex> tone(config.fft_size * config.averages);
    for (std::size_t n = 0; n < tone.size(); ++n)
        tone[n] = std::polar(0.1, 2 * M_PI * static_cast<double>(n) / 8);

    const auto sink = gr::blocks::vector_sink_f::make(averager->bins());
    const auto graph = gr::make_top_block("with_blocks");
    graph->connect(gr::blocks::vector_source_c::make(tone), 0, averager, 0);
    graph->connect(averager, 0, sink, 0);
    graph->run();
    if (!averager->error().empty())
        return 1; // The block has logged the cause.

    const std::vector<float> bins = sink->data();
    const auto peak = std::max_element(bins.begin(), bins.end());
    std::printf("%.1f dB in bin %td\n", *peak, peak - bins.begin());
}
