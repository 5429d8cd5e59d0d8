// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/spectrum.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in, one float vector of config.bins() out for every `averages` frames, or for every
/// `integration`.
///
/// A tag or a message `switch` says what the receiver looks at. No output spans a change, and each
/// carries the tag.
/// Any message on the port `reset` restarts the averaging.
class spectrum_averager : virtual public stream_block, public spectrum_controls
{
public:
    using sptr = std::shared_ptr<spectrum_averager>;

    static sptr make(const spectrum_config& config, const block_options& options = {});

    virtual std::size_t bins() const = 0;
};

} // namespace gr::gpudsp
