// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

// GNU Radio ends a block that has only message ports when the first of its senders ends, and what
// the others still send is lost. These functions make it wait for all senders that use them.

namespace gr::gpudsp {

/// Call in start(). The subscribers of `sender`, ours or not, then outlast it.
void sender_starts(gr::block& sender);

/// Call in stop(). A sender that was interrupted may not come back, so nothing waits for it.
void sender_stops(gr::block& sender);

bool has_ended(const gr::basic_block_sptr& block);

/// A block that has something to send at its end. Messages posted in stop() would be lost.
class sends_at_end
{
public:
    virtual ~sends_at_end() = default;
    virtual void senders_ended() = 0;
};

/// Makes `receiver` end with its last sender, and call senders_ended() first if it has that.
void outlast_senders(gr::block& receiver);

} // namespace gr::gpudsp
