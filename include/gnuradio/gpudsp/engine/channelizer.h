// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>
#include <gnuradio/gpudsp/engine/window.h>

#include <memory>

namespace gr::gpudsp {

/// A polyphase filter bank. Channel c is moved from its centre f(c) to 0 Hz, filtered and
/// decimated:
///
///     y[m, c] = sum over k of h[k] x[n] exp(-2 pi i f(c) n),   n = m decimation() + k - L / 2,
///
/// with L = channels taps_per_channel taps h whose sum is 1, and x = 0 before the stream. The taps
/// are centred on sample m decimation(), so an output has no delay.
///
/// Complex samples give `channels` channels from -1/2 cycle a sample upward. Real samples give
/// channels / 2 + 1 from 0, doubled between 0 and 1/2 so that a cosine keeps its amplitude.
struct channelizer_config {
    std::int64_t channels = 64;        ///< 2 to 65536.
    std::int64_t taps_per_channel = 8; ///< 2 to 64.
    std::int64_t oversampling = 1;     ///< 1, or 2 if `channels` is even.
    std::vector<std::int64_t> keep{};  ///< Up to 1024 channels. If none, one output holds all.
    window_spec window = "kaiser:6";   ///< A name tapers a sinc. Taps are h, before it is scaled.
    double sample_rate = 1.0;          ///< Hz, of the input.
    sample_format format = sample_format::cf32;

    std::int64_t decimation() const { return channels / oversampling; }
    std::int64_t channels_given() const { return is_complex(format) ? channels : channels / 2 + 1; }

    /// f(c), in cycles a sample.
    double center_of(std::int64_t channel) const;

    /// Throws std::invalid_argument, naming the field.
    void validate() const;
};

/// Gives a row of complex floats as soon as the samples under its taps have come: a plane for each
/// channel of `keep`, or one plane with all channels. A row is not finite if such a sample is not.
class channelizer_engine : public row_engine
{
public:
    static std::unique_ptr<channelizer_engine> make(const channelizer_config& config,
                                                    const engine_options& options = {});

    /// Follows a reset(). The channels' phases are as if the new stream began at n = `position`.
    virtual void resume_at(std::uint64_t position) = 0;

    /// The rows that a stream of so many samples gives.
    virtual std::uint64_t rows_of(std::uint64_t samples) const = 0;

    /// Follows a reset(), if `keep` is empty. Rows go straight to `out`, which has room for `rows`
    /// in the back end's memory, and none is collected. They are complete after the next reset().
    virtual void write_to(float* out, std::uint64_t rows) = 0;
};

} // namespace gr::gpudsp
