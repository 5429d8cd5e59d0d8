// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>

namespace gr::gpudsp {

/// A message output that waits for slow subscribers, since GNU Radio's queues grow without bound.
/// A subscriber that takes nothing for some seconds may have ended, so it is allowed a longer
/// queue.
class message_outlet
{
public:
    /// Registers the port.
    message_outlet(gr::basic_block& owner, const std::string& port);

    void publish(const pmt::pmt_t& message);

    /// Waits until the subscribers have taken everything. Call it at the end of the stream: a
    /// block without streams may otherwise act on "done" ahead of the last messages.
    void flush();

private:
    std::size_t backlog() const;
    void wait_for_backlog(std::size_t allowed);

    gr::basic_block& d_owner;
    pmt::pmt_t d_port;
    std::size_t d_published = 0;
    std::size_t d_stuck_at = 0; ///< The backlog when waiting was given up, or 0.
};

} // namespace gr::gpudsp
