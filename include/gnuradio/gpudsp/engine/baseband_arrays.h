// SPDX-License-Identifier: GPL-3.0-or-later
// OFDM and small matrices on whole arrays, which lie dense in a device's memory. Each call queues
// its work on that device's compute stream.
#pragma once

#include <gnuradio/gpudsp/engine/mimo.h>
#include <gnuradio/gpudsp/engine/ofdm.h>

#include <complex>

namespace gr::gpudsp {

class device;
class matrix_kernels;
class ofdm_kernels;

/// Samples are [antenna][sample] and a grid is [antenna][symbol][subcarrier]. Both begin with a
/// subframe.
class ofdm_transform
{
public:
    /// `valid` comes from validated().
    ofdm_transform(device& on, const ofdm_config& valid);

    /// Whole symbols in so many samples, and the reverse.
    std::size_t symbols_in(std::size_t samples) const;
    std::size_t samples_in(std::size_t symbols) const;

    /// Each antenna has `count` samples, or `symbols` symbols.
    void demodulate(const void* samples, std::size_t count, std::complex<float>* grid) const;
    void modulate(const std::complex<float>* grid, std::size_t symbols,
                  std::complex<float>* samples) const;

private:
    ofdm_config d_config;
    std::shared_ptr<ofdm_kernels> d_kernels;
};

/// Row-major matrices of up to 8 by 8, end to end.
struct matrix_batch {
    const std::complex<float>* data;
    std::size_t count;
    int rows, columns;
};

class small_matrices
{
public:
    explicit small_matrices(device& on);

    void multiply(const matrix_batch& a, const matrix_batch& b, std::complex<float>* out) const;

    /// The left inverse of each matrix, which has no more columns than rows.
    void invert(const matrix_batch& a, std::complex<float>* out) const;

    /// `received` is [antenna][subframe][symbol][subcarrier], and `layers` likewise. `channel` and
    /// `sinr` are as for a mimo_engine, for each subframe. `valid` comes from validated().
    void detect(const mimo_config& valid, std::size_t subframes,
                const std::complex<float>* received, const std::complex<float>* channel,
                std::complex<float>* layers, float* sinr) const;

private:
    std::shared_ptr<matrix_kernels> d_kernels;
};

} // namespace gr::gpudsp
