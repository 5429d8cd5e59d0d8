// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/recording.h>

#include <gnuradio/sync_block.h>

#include <exception>

namespace gr::gpudsp {

struct playback_options {
    std::uint64_t start = 0;            ///< The first sample.
    std::optional<std::uint64_t> count; ///< Samples. By default, all that follow.
    bool repeat = false;                ///< Time runs on from lap to lap, so the seam is no gap.
    int threads = 0; ///< The most that read a file. 0 is the cores that the process may use.

    /// A check that runs beside the stream, such as of a checksum. Waits up to `seconds`, returns
    /// whether it is done, and throws if it has failed. It is called at the start and then now and
    /// again, and the stream ends only once it is done.
    std::function<bool(double seconds)> check;
};

/// Plays a recording, with rx_time, rx_rate and rx_freq at the start and at each segment.
///
/// Several threads read straight into the output buffer if that is large, as it is before our
/// blocks. A file that shrinks or cannot be read ends the stream after the samples before the
/// fault.
class recording_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<recording_source>;

    static sptr make(recording_layout layout, const playback_options& options = {});

    /// Why the block ended its flowgraph, or an empty string. Any thread may call these.
    virtual std::string error() const = 0;

    /// The exception behind error(), or null.
    virtual std::exception_ptr failure() const = 0;

    /// Ends the stream once `count` samples were sent, so that the blocks after it drain.
    virtual void end_after(std::uint64_t count) = 0;
};

} // namespace gr::gpudsp
