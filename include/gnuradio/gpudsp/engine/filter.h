// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

#include <complex>
#include <memory>

namespace gr::gpudsp {

enum class filter_method { automatic, direct, fft };

/// Throws std::invalid_argument for anything but auto, direct and fft.
filter_method parse_filter_method(const std::string& name);

using filter_taps = std::vector<std::complex<double>>;

/// Moves `offset` to 0 Hz, filters, and keeps every `decimation`th sample:
///
///     y[m] = sum over k of taps[k] x[n] exp(-i w (n + c)),   n = m decimation - k,
///
/// with w = 2 pi offset / sample_rate, c = (taps - 1) / 2, and x = 0 before the stream.
/// This is the alignment and phase of GNU Radio's freq_xlating_fir_filter.
struct filter_config {
    filter_taps taps;            ///< 1 to 2^20 of them.
    std::int64_t decimation = 1; ///< 1 to 2^20.
    double offset = 0.0;         ///< Hz from the centre of the input.
    double sample_rate = 1.0;    ///< Hz, of the input.
    sample_format format = sample_format::cf32;
    filter_method method = filter_method::automatic;
    std::int64_t most_taps = 0; ///< Room for set_taps(). 0 gives twice the taps, or 2048 if more.

    /// Throws std::invalid_argument, naming the field.
    void validate() const;
};

/// Gives one row, a complex float, for every `decimation` samples. An output is not finite if a
/// sample under its taps is not, and no other output suffers.
///
/// Any thread may call the setters. They act on the first output not yet computed, keep the
/// samples under the taps, and leave the phase of a signal in the pass band continuous.
class filter_engine : public row_engine
{
public:
    static std::unique_ptr<filter_engine> make(const filter_config& config,
                                               const engine_options& options = {});

    virtual void set_taps(const filter_taps& taps) = 0;

    /// An offset beyond half of the sample rate aliases.
    virtual void set_offset(double offset) = 0;
    virtual void set_sample_rate(double sample_rate) = 0;

    /// With `automatic` resolved, for the latest settings. Any thread may ask.
    virtual filter_method method() const = 0;

    /// The offset with which the rows of the last collect() were made.
    virtual double collected_offset() const = 0;

    /// Follows a reset(). The shift goes on from the stream before, as if it had never stopped
    /// and the new stream began at `position`.
    virtual void resume_at(std::uint64_t position) = 0;
};

} // namespace gr::gpudsp
