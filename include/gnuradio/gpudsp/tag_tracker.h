// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/tracker.h>
#include <gnuradio/gpudsp/search_block.h>

namespace gr::gpudsp {

/// An fsk_receiver for tags that send at regular times. It searches only for those that it has not
/// heard lately, and looks for the others where their next packets are due.
///
/// Dictionaries leave on the ports `detections` and `status`. An `add` on the port `command` may
/// give the tag's `period`.
class tag_tracker : virtual public search_block
{
public:
    using sptr = std::shared_ptr<tag_tracker>;

    static sptr make(const tracker_config& config, const block_options& options = {});

    /// As add_code, for a tag whose period in seconds is known or, with 0, to be learnt.
    virtual void add_tag(named_code code, double period) = 0;

    /// The tracking queue at the last status.
    virtual std::vector<tracked_tag> tracked() const = 0;
};

} // namespace gr::gpudsp
