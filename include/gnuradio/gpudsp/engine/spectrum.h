// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>
#include <gnuradio/gpudsp/engine/window.h>

namespace gr::gpudsp {

enum class spectrum_scaling {
    power,    ///< A tone reads its mean square.
    density,  ///< Power per hertz.
    rms,      ///< A tone reads its root mean square.
    amplitude ///< A tone reads its peak amplitude.
};

/// Throws std::invalid_argument for a name that is not a scaling.
spectrum_scaling parse_spectrum_scaling(const std::string& name);

/// Mean power spectrum of a stream, one result for every `averages` frames.
struct spectrum_config {
    std::int64_t fft_size = 4096; ///< 16 to 2^24
    std::int64_t averages = 1;    ///< 1 to most_averages
    double overlap = 0.0;         ///< Fraction of a frame shared with the next, in [0, 1).
    window_spec window = "hann";
    spectrum_scaling scaling = spectrum_scaling::power;
    bool decibels = true;     ///< Never below -300 dB.
    double sample_rate = 1.0; ///< Hz
    sample_format format = sample_format::cf32;
    bool partial = false;     ///< Also give the unfinished average where the stream ends.
    bool nyquist_bin = false; ///< Real input: fft_size / 2 + 1 bins instead of fft_size / 2.

    static constexpr std::int64_t most_averages = std::int64_t{1} << 38;

    /// Bins in a result: from -sample_rate / 2 upward for complex input, from 0 for real.
    std::size_t bins() const;

    /// Samples from one frame to the next.
    std::size_t hop() const;

    /// Throws std::invalid_argument, naming the first field that is out of range.
    void validate() const;
};

/// Bin i lies at first + i * step hertz from the stream's centre.
struct frequency_axis {
    double first, step;
};

class spectrum_engine : public row_engine
{
public:
    static std::unique_ptr<spectrum_engine> make(const spectrum_config& config,
                                                 const engine_options& options = {});

    virtual frequency_axis axis() const = 0;

    /// Applies to the results of samples submitted from now on.
    virtual void set_sample_rate(double sample_rate) = 0;
};

} // namespace gr::gpudsp
