// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/message_outlet.h>
#include <gnuradio/gpudsp/message_senders.h>

#include <gnuradio/block_registry.h>

#include <boost/thread/thread.hpp>

#include <chrono>
#include <thread>

namespace gr::gpudsp {

namespace {

constexpr std::size_t longest_backlog = 1024;
constexpr std::size_t messages_between_looks = 64;
constexpr std::chrono::seconds patience(2);

/// For a subscriber that has outlasted our patience. GNU Radio has the same for a port that no
/// handler reads, and drops the oldest there.
constexpr std::size_t longest_queue = 8192;

/// Waits while a running subscriber's queue is full. What one that has ended will never read goes.
void bound_queue(const gr::basic_block_sptr& subscriber, const pmt::pmt_t& port)
{
    while (subscriber->nmsgs(port) > longest_queue &&
           !boost::this_thread::interruption_requested()) {
        if (has_ended(subscriber))
            subscriber->delete_head_nowait(port);
        else
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

} // namespace

message_outlet::message_outlet(gr::basic_block& owner, const std::string& port)
    : d_owner(owner), d_port(pmt::intern(port))
{
    owner.message_port_register_out(d_port);
}

void message_outlet::publish(const pmt::pmt_t& message)
{
    d_owner.message_port_pub(d_port, message);
    if (++d_published % messages_between_looks != 0)
        return;
    wait_for_backlog(longest_backlog);
    for (pmt::pmt_t list = d_owner.message_subscribers(d_port); pmt::is_pair(list);
         list = pmt::cdr(list))
        bound_queue(global_block_registry.block_lookup(pmt::caar(list)), pmt::cdar(list));
}

void message_outlet::flush() { wait_for_backlog(0); }

std::size_t message_outlet::backlog() const
{
    std::size_t longest = 0;
    for (pmt::pmt_t list = d_owner.message_subscribers(d_port); pmt::is_pair(list);
         list = pmt::cdr(list)) {
        const gr::basic_block_sptr subscriber = global_block_registry.block_lookup(pmt::caar(list));
        longest = std::max(longest, subscriber->nmsgs(pmt::cdar(list)));
    }
    return longest;
}

void message_outlet::wait_for_backlog(std::size_t allowed)
{
    std::size_t least = backlog();
    if (d_stuck_at > 0 && least >= d_stuck_at) {
        d_stuck_at = least;
        return;
    }
    d_stuck_at = 0;
    auto moved = std::chrono::steady_clock::now();
    while (least > allowed && !boost::this_thread::interruption_requested()) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        const auto now = std::chrono::steady_clock::now();
        if (const std::size_t waiting = backlog(); waiting < least) {
            least = waiting;
            moved = now;
        } else if (now - moved > patience) {
            d_stuck_at = waiting;
            return;
        }
    }
}

} // namespace gr::gpudsp
