// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cycles.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in; a dictionary on the message port `cycles` for each significant cycle frequency,
/// strongest first within each report.
class cycle_detector : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<cycle_detector>;

    static sptr make(const cycle_config& config, double sample_rate,
                     const block_options& options = {});
};

} // namespace gr::gpudsp
