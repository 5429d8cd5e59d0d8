// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/ofdm.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// For each antenna, samples in and a vector for each subframe out. After a gap of known length it
/// goes on with the next whole subframe.
class ofdm_demodulator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<ofdm_demodulator>;

    /// A subframe begins at sample `start`.
    static sptr make(const ofdm_config& config, std::int64_t start = 0,
                     const block_options& options = {});
};

} // namespace gr::gpudsp
