// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>
#include <gnuradio/gpudsp/engine/window.h>

#include <memory>

namespace gr::gpudsp {

/// Spectral correlation by the FFT accumulation method, one result for each window of the stream.
///
/// A window is `frames` frames of `channels` samples, each a quarter of a frame after the last.
/// Windows begin N = frames * channels / 4 samples apart.
struct cyclo_config {
    std::int64_t channels = 256; ///< A power of two from 16 to 1024.
    std::int64_t frames = 32;    ///< A power of two from 16 to 4096.
    window_spec window = "hamming";
    bool conjugate = false; ///< Correlate the signal with itself, not with its conjugate.
    bool coherence = false; ///< Divide by the two channels' levels, which gives 0 to 1.
    sample_format format = sample_format::cf32;

    /// The surface's size: up to 2 * channels rows and 2N columns, or 0 and 0 for no surface.
    std::int64_t frequency_bins = 0;
    std::int64_t alpha_bins = 0;

    /// N: samples from one window's beginning to the next's.
    std::size_t stride() const { return frames * channels / 4; }

    /// Samples that one window reads.
    std::size_t span() const { return stride() + channels * 3 / 4; }

    /// Throws std::invalid_argument, naming the first field that is out of range.
    void validate() const;
};

/// Plane 0 is the alpha profile: 2N values, value i being the largest |S| over all frequencies at
/// (i - N) / N cycles a sample.
///
/// Plane 1, if asked for, is the surface: rows divide the frequencies from -1/2 to 1/2 evenly,
/// columns the cycle frequencies from -1 to 1, and each bin holds the largest |S| that falls in it.
///
/// A window that holds a NaN or an infinity gives NaN throughout.
struct cyclo_engine {
    static std::unique_ptr<row_engine> make(const cyclo_config& config,
                                            const engine_options& options = {});
};

} // namespace gr::gpudsp
