// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/mimo.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// The inputs and planes of a mimo_engine as ports, with one vector for each subframe on each.
/// The SINR may be left unconnected.
class mimo_detector : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<mimo_detector>;

    static sptr make(const mimo_config& config, const block_options& options = {});

    virtual void set_noise_variance(double variance) = 0;
};

} // namespace gr::gpudsp
