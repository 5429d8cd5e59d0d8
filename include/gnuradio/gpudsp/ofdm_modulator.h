// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/ofdm.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// For each antenna, a vector for each subframe in and complex samples out.
class ofdm_modulator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<ofdm_modulator>;

    static sptr make(const ofdm_config& config, const block_options& options = {});
};

} // namespace gr::gpudsp
