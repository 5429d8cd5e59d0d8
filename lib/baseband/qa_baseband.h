// SPDX-License-Identifier: GPL-3.0-or-later
// OFDM and linear detection by their definitions, in double and sharing nothing with the engines.
#pragma once

#include <gnuradio/gpudsp/engine/low_latency.h>

#include "core/qa_support.h"

namespace gr::gpudsp::qa {

/// TS 36.211, section 6.12, for [symbol][subcarrier].
inline std::vector<cdouble> ofdm_signal(const std::vector<cdouble>& grid, const ofdm_config& config)
{
    const int size = config.fft_size;
    const int half = config.subcarriers / 2;
    const auto roots = tone(size, 1.0 / size, 1 / std::sqrt(size));
    std::vector<cdouble> x;
    for (std::size_t symbol = 0; symbol < grid.size() / config.subcarriers; ++symbol) {
        const int prefix = size *
                           (config.prefix == cyclic_prefix::extended ? 512
                            : symbol % 7 == 0                        ? 160
                                                                     : 144) /
                           2048;
        for (int n = -prefix; n < size; ++n) {
            cdouble sum = 0;
            for (int k = -half; k <= half; ++k)
                if (k != 0)
                    sum += grid[symbol * config.subcarriers + k + half - (k > 0 ? 1 : 0)] *
                           roots[(k + size) * (n + size) % size];
            x.push_back(sum);
        }
    }
    return x;
}

struct detected {
    std::vector<cdouble> x;
    std::vector<double> sinr;
};

/// Solves the normal equations for one received vector, by Gauss-Jordan elimination.
inline detected detect(const cdouble* h, const std::vector<cdouble>& y, const mimo_config& config)
{
    const std::size_t n = config.layers;
    const bool mmse = config.method == mimo_method::mmse;
    std::vector<std::vector<cdouble>> rows(n, std::vector<cdouble>(2 * n + 1)); // A, I and H'y
    for (std::size_t i = 0; i < n; ++i) {
        rows[i][i] = mmse ? config.noise_variance : 0;
        rows[i][n + i] = 1;
        for (std::size_t r = 0; r < y.size(); ++r) {
            rows[i][2 * n] += std::conj(h[r * n + i]) * y[r];
            for (std::size_t j = 0; j < n; ++j)
                rows[i][j] += std::conj(h[r * n + i]) * h[r * n + j];
        }
    }
    for (std::size_t i = 0; i < n; ++i)
        for (std::size_t other = 0; other < n; ++other) {
            const cdouble share = rows[other][i] / rows[i][i];
            for (std::size_t j = 0; other != i && j <= 2 * n; ++j)
                rows[other][j] -= share * rows[i][j];
        }
    detected found;
    for (std::size_t i = 0; i < n; ++i) {
        found.x.push_back(rows[i][2 * n] / rows[i][i]);
        found.sinr.push_back((rows[i][i] / rows[i][n + i]).real() / config.noise_variance -
                             (mmse ? 1 : 0));
    }
    return found;
}

inline std::vector<cdouble> as_complex(const std::vector<float>& parts)
{
    std::vector<cdouble> values;
    for (std::size_t i = 0; i < parts.size(); i += 2)
        values.emplace_back(parts[i], parts[i + 1]);
    return values;
}

/// Every plane of `job`, for `count` items of each input.
inline std::vector<std::vector<float>>
run_ports(row_engine& job, const std::vector<std::vector<cdouble>>& inputs, std::size_t count,
          sample_format format = sample_format::cf32, unsigned cut_seed = 0)
{
    std::vector<stored_signal> stored;
    samples view{{}, count};
    for (std::size_t i = 0; i < inputs.size(); ++i)
        view.data[i] = stored.emplace_back(store(inputs[i], format)).bytes.data();
    return run_rows(job, view, cut_seed);
}

} // namespace gr::gpudsp::qa
