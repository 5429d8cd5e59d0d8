// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/message_senders.h>

#include "core/algorithms.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>

#include <mutex>

namespace gr::gpudsp {

namespace {

/// A sender posts "done" once for each connection, and the message does not name it.
struct senders {
    std::map<std::weak_ptr<gr::basic_block>, std::size_t, std::owner_less<>> connections;
    std::size_t done_messages = 0;

    bool all_ended() const
    {
        std::size_t due = 0;
        for (const auto& [sender, count] : connections) {
            if (!has_ended(sender.lock()))
                return false;
            due += count;
        }
        return done_messages >= due;
    }
};

/// By the receiver's detail, which is new in each run and lasts through unlock().
std::map<std::weak_ptr<gr::block_detail>, senders, std::owner_less<>> senders_of;
std::mutex senders_mutex;

/// One for each connection, of those that have no streams to end them.
std::vector<gr::block_sptr> subscribers_of(gr::block& sender)
{
    std::vector<gr::block_sptr> found;
    const pmt::pmt_t ports = sender.message_ports_out();
    for (std::size_t i = 0; i < pmt::length(ports); ++i) {
        for (pmt::pmt_t list = sender.message_subscribers(pmt::vector_ref(ports, i));
             pmt::is_pair(list); list = pmt::cdr(list)) {
            try {
                const gr::block_sptr block =
                    gr::cast_to_block_sptr(global_block_registry.block_lookup(pmt::caar(list)));
                if (block && block->detail() &&
                    block->detail()->ninputs() + block->detail()->noutputs() == 0)
                    found.push_back(block);
            } catch (const std::exception&) {
                continue; // It belonged to an earlier flowgraph. start() must not throw.
            }
        }
    }
    return found;
}

bool was_last_done_message(const gr::block& receiver)
{
    const std::lock_guard lock(senders_mutex);
    const auto known = senders_of.find(receiver.detail());
    if (known == senders_of.end())
        return true;
    ++known->second.done_messages;
    return known->second.all_ended();
}

} // namespace

bool has_ended(const gr::basic_block_sptr& block)
{
    const gr::block_sptr leaf = gr::cast_to_block_sptr(block);
    return !leaf || !leaf->detail() || leaf->detail()->done() || leaf->finished();
}

void outlast_senders(gr::block& receiver)
{
    receiver.set_msg_handler(pmt::intern("system"), [&receiver](const pmt::pmt_t& message) {
        if (!was_last_done_message(receiver))
            return;
        if (auto* sending = dynamic_cast<sends_at_end*>(&receiver))
            sending->senders_ended();
        receiver.system_handler(message);
    });
}

void sender_starts(gr::block& sender)
{
    const std::vector<gr::block_sptr> receivers = subscribers_of(sender);
    const std::lock_guard lock(senders_mutex);
    erase_if(senders_of, [](const auto& entry) { return entry.first.expired(); });
    // No block handles a message until all have started, so a handler may still be replaced.
    for (const gr::block_sptr& receiver : receivers) {
        senders_of[receiver->detail()].connections[sender.weak_from_this()] =
            std::count(receivers.begin(), receivers.end(), receiver);
        outlast_senders(*receiver);
    }
}

void sender_stops(gr::block& sender)
{
    if (has_ended(sender.to_basic_block()))
        return;
    const std::lock_guard lock(senders_mutex);
    for (auto& [receiver, known] : senders_of)
        known.connections.erase(sender.weak_from_this());
}

} // namespace gr::gpudsp
