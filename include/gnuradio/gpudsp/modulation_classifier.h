// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/classifier.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in, a dictionary on the port `signals` for each signal: the fields of visit_signal(),
/// with time_seconds and time_fraction. A signal without symbols has a symbol_rate of nil.
class modulation_classifier : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<modulation_classifier>;

    static sptr make(const classifier_config& config, const block_options& options = {});

    /// The highest signal_batch::dc_power so far.
    virtual double dc_power() const = 0;
};

} // namespace gr::gpudsp
