// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>
#include <gnuradio/gpudsp/engine/window.h>

#include <limits>
#include <memory>

namespace gr::gpudsp {

enum class cyclo_method {
    fam, ///< The FFT accumulation method: pairs of channels, sampled once a frame.
    ssca ///< The strip spectral correlation analyzer: each channel at every sample, with the input.
};

cyclo_method parse_cyclo_method(const std::string& name);

/// A rectangle of the plane, with its edges. An engine reads it in cycles a sample, and the block
/// in hertz.
struct cyclo_region {
    struct range {
        double low = -std::numeric_limits<double>::infinity();
        double high = std::numeric_limits<double>::infinity();
    };
    range frequency; ///< From the stream's centre.
    range alpha;

    /// Throws std::invalid_argument for a NaN, or a range that runs backward.
    void validate() const;

    /// From hertz to cycles a sample.
    cyclo_region per_sample(double sample_rate) const;
};

/// Spectral correlation, one result for each window of the stream.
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

    cyclo_method method = cyclo_method::fam;
    std::int64_t averages = 1; ///< Windows in a result, which is their mean.
    cyclo_region region{};     ///< Only cells in it are computed. The others count as 0.

    /// Unless 0, the stream is signals of this many samples, end to end, and no result spans two.
    /// A row_batch then tells only where its first row begins.
    std::int64_t signal_length = 0;

    /// A mean is of the windows that there are: the last may have fewer, and those with a NaN or an
    /// infinity are left out. A row_batch counts all in `frames`, and those left out in `clipped`.
    bool partial = false;

    /// N: samples from one window's beginning to the next's.
    std::size_t stride() const { return frames * channels / 4; }

    /// Samples that one window reads.
    std::size_t span() const
    {
        return stride() + (method == cyclo_method::fam ? channels * 3 / 4 : channels - 1);
    }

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
class cyclo_engine : public row_engine
{
public:
    static std::unique_ptr<cyclo_engine> make(const cyclo_config& config,
                                              const engine_options& options = {});

    /// Holds from the next result that the engine begins. Any thread may call it.
    virtual void set_region(const cyclo_region& region) = 0;
};

} // namespace gr::gpudsp
