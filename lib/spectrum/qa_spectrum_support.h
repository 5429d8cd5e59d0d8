// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/spectrum.h>

#include "core/qa_support.h"

#include <numeric>

namespace gr::gpudsp::qa {

inline spectrum_config linear_spectrum(std::int64_t fft_size, std::int64_t averages,
                                       sample_format format = sample_format::cf32)
{
    spectrum_config config;
    config.fft_size = fft_size;
    config.averages = averages;
    config.format = format;
    config.decibels = false;
    config.nyquist_bin = true;
    return config;
}

/// Every output of a run over `signal`, in the format that `config` names.
inline std::vector<std::vector<float>> spectra(const spectrum_config& config,
                                               const engine_options& options,
                                               const std::vector<cdouble>& signal,
                                               unsigned cut_seed = 0)
{
    return run_rows(*spectrum_engine::make(config, options), store(signal, config.format).view(),
                    cut_seed);
}

/// Each frame's spectrum in double, in the order of the result's bins, and scaled so that its
/// squared magnitude is the `power` scaling.
inline std::vector<std::vector<cdouble>> exact_frames(const spectrum_config& config,
                                                      const std::vector<cdouble>& signal)
{
    const std::vector<cdouble> x = store(signal, config.format).values;
    const std::size_t size = config.fft_size;
    std::vector<double> taps = config.window.taps(size * config.taps_per_channel, "test");
    for (std::size_t i = 0; config.taps_per_channel > 1 && i < taps.size(); ++i) {
        const double phase = pi * (static_cast<double>(i) / size - config.taps_per_channel / 2.0);
        taps[i] *= phase == 0 ? 1 : std::sin(phase) / phase;
    }
    const double gain = std::accumulate(taps.begin(), taps.end(), 0.0);
    std::vector<std::vector<cdouble>> frames;
    for (std::size_t first = 0; first + taps.size() <= x.size(); first += config.hop()) {
        std::vector<cdouble> frame(size);
        for (std::size_t i = 0; i < taps.size(); ++i)
            frame[i % size] += x[first + i] * taps[i] / gain;
        frame = dft(frame);
        if (is_complex(config.format))
            std::rotate(frame.begin(), frame.end() - config.fft_size / 2, frame.end());
        else
            for (std::size_t k = 1; 2 * k < size; ++k)
                frame[k] *= std::sqrt(2.0);
        frame.resize(config.bins());
        frames.push_back(frame);
    }
    return frames;
}

/// The mean power of every `averages` frames, row after row.
inline std::vector<double> exact_spectra(const spectrum_config& config,
                                         const std::vector<cdouble>& signal)
{
    const auto frames = exact_frames(config, signal);
    const std::size_t averages = config.averages;
    std::vector<double> rows(frames.size() / averages * config.bins());
    for (std::size_t frame = 0; frame < frames.size() / averages * averages; ++frame)
        for (std::size_t bin = 0; bin < config.bins(); ++bin)
            rows[frame / averages * config.bins() + bin] +=
                std::norm(frames[frame][bin]) / static_cast<double>(averages);
    return rows;
}

} // namespace gr::gpudsp::qa
