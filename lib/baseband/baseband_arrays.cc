// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/baseband_arrays.h>

#include "baseband/matrix_kernels.h"
#include "baseband/ofdm_kernels.h"

namespace gr::gpudsp {

ofdm_transform::ofdm_transform(device& on, const ofdm_config& valid)
    : d_config(valid), d_kernels(make_for_backend<ofdm_kernels>(
                           on, valid, subframes_in_batch(valid, on) * valid.subframe_symbols()))
{
}

std::size_t ofdm_transform::symbols_in(std::size_t samples) const
{
    return ofdm_layout(d_config).symbols_in(samples);
}

std::size_t ofdm_transform::samples_in(std::size_t symbols) const
{
    return ofdm_layout(d_config).samples_in(symbols);
}

void ofdm_transform::demodulate(const void* samples, std::size_t count, cfloat* grid) const
{
    const std::size_t symbols = symbols_in(count), bytes = count * item_size(d_config.format);
    d_kernels->demodulate(rows_of(static_cast<const char*>(samples), d_config.antennas, bytes),
                          rows_of(grid, d_config.antennas, symbols * d_config.subcarriers),
                          symbols);
}

void ofdm_transform::modulate(const cfloat* grid, std::size_t symbols, cfloat* samples) const
{
    d_kernels->modulate(rows_of(grid, d_config.antennas, symbols * d_config.subcarriers),
                        rows_of(samples, d_config.antennas, samples_in(symbols)), symbols);
}

small_matrices::small_matrices(device& on) : d_kernels(make_for_backend<matrix_kernels>(on)) {}

void small_matrices::multiply(const matrix_batch& a, const matrix_batch& b, cfloat* out) const
{
    d_kernels->run(product_task{a.count, a.rows, a.columns, b.columns, a.data, b.data, out});
}

void small_matrices::invert(const matrix_batch& a, cfloat* out) const
{
    d_kernels->run(inverse_task{a.count, a.rows, a.columns, a.data, out});
}

void small_matrices::detect(const mimo_config& valid, std::size_t subframes, const cfloat* received,
                            const cfloat* channel, cfloat* layers, float* sinr) const
{
    const std::size_t elements = subframes * valid.symbols * valid.subcarriers;
    d_kernels->run(detection_task{valid, subframes, rows_of(received, valid.antennas, elements),
                                  channel, rows_of(layers, valid.layers, elements), sinr});
}

} // namespace gr::gpudsp
