// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/filter.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in any format in, complex floats out: shifted, filtered and decimated as filter_config
/// says. The tags rx_time, rx_rate and rx_freq come out for the new rate and centre.
class fir_filter : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<fir_filter>;

    static sptr make(const filter_config& config, const block_options& options = {});

    /// See filter_engine. Any thread may call these.
    virtual void set_taps(const filter_taps& taps) = 0;
    virtual void set_offset(double offset) = 0;
    virtual filter_method method() const = 0;

    /// The taps as they were last given.
    virtual filter_taps taps() const = 0;
};

} // namespace gr::gpudsp
