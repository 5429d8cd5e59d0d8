// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/sync_block.h>

#include <cstdint>

namespace gr::gpudsp {

/// Shortens float vectors for display. It keeps each stretch's maximum, so no narrow peak is lost.
///
/// Output i covers the inputs from i * input_size / output_size, rounded down, up to the next
/// output's first. A stretch that holds a NaN gives NaN. Tags are passed on; frequency_axis and
/// alpha_axis are restated for the middles of the stretches.
class peak_reducer : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<peak_reducer>;

    /// 1 <= output_size <= input_size <= 2^24
    static sptr make(std::int64_t input_size, std::int64_t output_size);
};

} // namespace gr::gpudsp
