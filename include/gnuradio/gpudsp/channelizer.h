// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/channelizer.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in any format in. Out come a complex stream for each channel of `keep`, or else one
/// vector of all channels. The tags rx_time, rx_rate and rx_freq are each output's own.
class channelizer : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<channelizer>;

    static sptr make(const channelizer_config& config, const block_options& options = {});
};

} // namespace gr::gpudsp
